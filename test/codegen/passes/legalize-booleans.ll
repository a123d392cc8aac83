; PASSES: legalize-booleans
; CHECK-LABEL: @arithmetic(
; CHECK-NEXT: [[SUM:%.*]] = xor i1 %a, %b
; CHECK-NEXT: %both = and i1 [[SUM]], %a
; CHECK-NEXT: select i1 %both, i32 -1, i32 0
define i32 @arithmetic(i1 %a, i1 %b) {
  %sum = add i1 %a, %b
  %both = and i1 %sum, %a
  %mask = sext i1 %both to i32
  ret i32 %mask
}

; CHECK-LABEL: @memory(
; CHECK: load i8
; CHECK: store i8
define void @memory(ptr %p) {
  %flag = load i1, ptr %p
  store i1 %flag, ptr %p
  ret void
}
