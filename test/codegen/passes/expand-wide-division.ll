; PASSES: expand-wide-division
; CHECK-LABEL: @wide(
; CHECK-NOT: udiv i128
; CHECK: phi i128
define i128 @wide(i128 %a, i128 %b) {
  %quotient = udiv i128 %a, %b
  ret i128 %quotient
}

; CHECK-LABEL: @narrow(
; CHECK-NEXT: udiv i64
define i64 @narrow(i64 %a, i64 %b) {
  %quotient = udiv i64 %a, %b
  ret i64 %quotient
}
