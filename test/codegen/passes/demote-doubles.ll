; PASSES: demote-doubles
; FP64: demoted
; CHECK-LABEL: @compute(
; CHECK-NEXT: [[BITS:%.*]] = load i64
; CHECK: store i64 [[BITS]], ptr %copy
; CHECK: fmul float {{.*}}, 2.0
; CHECK: call float @sinf(
; CHECK: [[WIDE:%.*]] = call i64 @__kiln_f64_from_f32
; CHECK-NEXT: store i64 [[WIDE]], ptr %p
define void @compute(ptr %p, ptr %copy) {
  %x = load double, ptr %p
  store double %x, ptr %copy
  %product = fmul double %x, 2.0
  %sine = call double @sin(double %product)
  store double %sine, ptr %p
  ret void
}
declare double @sin(double)
