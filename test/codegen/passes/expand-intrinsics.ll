; PASSES: expand-intrinsics
; CHECK-LABEL: @overflow(
; CHECK-NOT: call
; CHECK: mul i64
; CHECK: icmp ne i64
define i1 @overflow(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %a, i32 %b)
  %flag = extractvalue { i32, i1 } %pair, 1
  ret i1 %flag
}

; CHECK-LABEL: @narrow_count(
; CHECK: [[ZEROS:%.*]] = call i32 @llvm.ctlz.i32(i32 {{.*}}, i1 false)
; CHECK: add i32 [[ZEROS]], -24
define i8 @narrow_count(i8 %x) {
  %zeros = call i8 @llvm.ctlz.i8(i8 %x, i1 true)
  ret i8 %zeros
}

; CHECK-LABEL: @hints_go_and_primitives_stay(
; CHECK-NEXT: %root = call float @llvm.sqrt.f32(float %x)
define float @hints_go_and_primitives_stay(float %x, i1 %fact) {
  call void @llvm.assume(i1 %fact)
  %root = call float @llvm.sqrt.f32(float %x)
  ret float %root
}
