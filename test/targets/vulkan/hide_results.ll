; PASSES: hide-results
; CHECK-LABEL: @hidden(
; CHECK: [[IN_RANGE:%.*]] = icmp ult i32
; CHECK-NEXT: [[ZERO:%.*]] = select i1 [[IN_RANGE]], i64 0, i64 -1
; CHECK: [[PRODUCT:%.*]] = xor i64 %product, [[ZERO]]
; CHECK-NEXT: lshr i64 [[PRODUCT]], 32
; CHECK: [[REST:%.*]] = xor i64 %rest, [[ZERO]]
; CHECK-NEXT: add i64 [[REST]], 4
define i64 @hidden(i64 %x, i64 %y) {
  %product = mul i64 %x, %y
  %high = lshr i64 %product, 32
  %fits = icmp eq i64 %high, 0
  %rest = urem i64 %x, 15
  %sum = add i64 %rest, 4
  %result = select i1 %fits, i64 %sum, i64 0
  ret i64 %result
}

; CHECK-LABEL: @left_alone(
; CHECK-NOT: xor
; CHECK: ret i32
define i32 @left_alone(i32 %x, i32 %y) {
  %product = mul i32 %x, %y
  %third = udiv i32 %product, 3
  ret i32 %third
}
