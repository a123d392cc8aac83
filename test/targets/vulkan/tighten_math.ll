; PASSES: tighten-math
; CHECK-LABEL: @tightened(
; CHECK: fcmp ogt float {{.*}}, 0x47D0000000000000
; CHECK: [[QUOTIENT:%.*]] = fdiv float
; CHECK-NEXT: call float @choose__kiln_f32_fma(float [[QUOTIENT]], float %y, float %x)
define float @tightened(float %x, float %y) {
  %quotient = fdiv float %x, %y
  %fused = call float @llvm.fma.f32(float %quotient, float %y, float %x)
  ret float %fused
}

; CHECK-LABEL: @left_alone(
; CHECK-NEXT: fdiv float %x, 3.0
; CHECK-NEXT: @llvm.fmuladd.f32
define float @left_alone(float %x) {
  %third = fdiv float %x, 3.0
  %sum = call float @llvm.fmuladd.f32(float %third, float %x, float %x)
  ret float %sum
}

; CHECK: define internal float @choose__kiln_f32_fma(
; CHECK-NEXT: @spirv.constant(i32 4)
; CHECK: call i32 @__kiln_f32_fma(
; CHECK: define void @kiln.probe_fma32(
