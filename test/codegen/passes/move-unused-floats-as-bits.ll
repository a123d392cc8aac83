; PASSES: move-unused-floats-as-bits
; CHECK-LABEL: @copies_double_and_adds_half(
; CHECK-NEXT: load i64
; CHECK-NEXT: store i64
; CHECK-NEXT: load half
define void @copies_double_and_adds_half(ptr %p, ptr %q) {
  %copied = load double, ptr %p
  store double %copied, ptr %q
  %half = load half, ptr %p
  %sum = fadd half %half, %half
  store half %sum, ptr %q
  ret void
}
