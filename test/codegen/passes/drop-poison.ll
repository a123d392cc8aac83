; PASSES: drop-poison
; CHECK-LABEL: @frozen(
; CHECK-NEXT: [[COUNT:%.*]] = and i32 %n, 31
; CHECK-NEXT: %shifted = shl i32 %x, [[COUNT]]
; CHECK-NEXT: select i1 %c, i32 %shifted, i32 0
define i32 @frozen(i32 %x, i32 %n, i1 %c) {
  %shifted = shl nsw i32 %x, %n
  %frozen = freeze i32 %shifted
  %result = select i1 %c, i32 %frozen, i32 undef
  ret i32 %result
}
