; PASSES: legalize-integers
; CHECK-LABEL: @odd_width(
; CHECK-NOT: i33
; CHECK: [[PRODUCT:%.*]] = mul i64
; CHECK: and i64 [[PRODUCT]], 8589934591
; CHECK-NOT: i33
define i32 @odd_width(i32 %x) {
  %wide = zext i32 %x to i33
  %square = mul i33 %wide, %wide
  %half = lshr i33 %square, 1
  %result = trunc i33 %half to i32
  ret i32 %result
}

; CHECK-LABEL: @three_bytes(
; CHECK: load i16, ptr %p, align 4
; CHECK: load i8, ptr {{.*}}, align 2
; CHECK: ashr i32 {{.*}}, 8
define i32 @three_bytes(ptr %p) {
  %value = load i24, ptr %p, align 4
  %result = sext i24 %value to i32
  ret i32 %result
}

; CHECK-LABEL: @wide(
; CHECK-NOT: i128
; CHECK: icmp ult i64
; CHECK-COUNT-2: store i64
define void @wide(ptr %p) {
  %value = load i128, ptr %p
  %sum = add i128 %value, 1
  store i128 %sum, ptr %p
  ret void
}

; CHECK-LABEL: @legal(
; CHECK-NEXT: %sum = add i16 %x, 1
define i16 @legal(i16 %x) {
  %sum = add i16 %x, 1
  ret i16 %sum
}
