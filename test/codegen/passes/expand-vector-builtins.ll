; PASSES: expand-vector-builtins
; CHECK-LABEL: @kernel(
; CHECK: call i32 @llvm.smax.i32
; CHECK-COUNT-2: call float @llvm.sqrt.f32
; CHECK-NOT: @llvm.maximum
; CHECK: fcmp uno float
; CHECK: add <2 x i32>
define void @kernel(<2 x i32> %a, <2 x float> %b) "kiln.entry"="0" {
  %largest = call i32 @llvm.vector.reduce.smax.v2i32(<2 x i32> %a)
  %roots = call <2 x float> @llvm.sqrt.v2f32(<2 x float> %b)
  %strict = call float @llvm.vector.reduce.fmaximum.v2f32(<2 x float> %b)
  %sums = add <2 x i32> %a, %a
  ret void
}
