; PASSES: inline-everything number-functions
; The table's functions are inlined behind a test of the pointer.
; CHECK-LABEL: @kernel(
; CHECK-NOT: = call
; CHECK: icmp eq ptr {{.*}}, inttoptr (i64 2 to ptr)
; CHECK-NOT: = call
; CHECK: ret void
@table = internal constant [2 x ptr] [ptr @one, ptr @two]

define void @kernel(ptr %p, i64 %i) "kiln.entry"="0" {
  %slot = getelementptr ptr, ptr @table, i64 %i
  %callee = load ptr, ptr %slot
  %value = call i32 %callee()
  store i32 %value, ptr %p
  ret void
}
define internal i32 @one() {
  ret i32 1
}
define internal i32 @two() {
  ret i32 2
}
