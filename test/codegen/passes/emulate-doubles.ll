; PASSES: emulate-doubles
; FP64: emulated
; CHECK-LABEL: @compute(
; CHECK-NEXT: [[X:%.*]] = load i64
; CHECK-NEXT: [[PRODUCT:%.*]] = call i64 @__kiln_f64_mul(i64 [[X]], i64 4611686018427387904)
; CHECK-NEXT: [[ORDER:%.*]] = call i32 @__kiln_f64_compare(i64 [[PRODUCT]], i64 [[X]])
; CHECK-NEXT: and i32 [[ORDER]], 5
; CHECK: fadd float
define i1 @compute(ptr %p, float %single) {
  %x = load double, ptr %p
  %product = fmul double %x, 2.0
  %less = fcmp ole double %product, %x
  %sum = fadd float %single, %single
  ret i1 %less
}
