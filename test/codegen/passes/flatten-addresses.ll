; PASSES: flatten-addresses
; CHECK-LABEL: @field(
; CHECK-NEXT: alloca [24 x i32]
; CHECK-NEXT: [[STEPS:%.*]] = mul i64 %i, 4
; CHECK-NEXT: [[ELEMENT:%.*]] = getelementptr i64, ptr %table, i64 [[STEPS]]
; CHECK-NEXT: getelementptr i64, ptr [[ELEMENT]], i64 2
define ptr @field(i64 %i) {
  %table = alloca [3 x { i32, i128 }]
  %address = getelementptr inbounds [3 x { i32, i128 }], ptr %table, i64 0, i64 %i, i32 1
  ret ptr %address
}

; CHECK-LABEL: @plain(
; CHECK-NEXT: getelementptr inbounds float, ptr %p, i64 %i
define ptr @plain(ptr %p, i64 %i) {
  %address = getelementptr inbounds float, ptr %p, i64 %i
  ret ptr %address
}
