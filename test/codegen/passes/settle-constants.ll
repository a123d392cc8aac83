; PASSES: settle-constants
; CHECK-DAG: @sum = internal constant [4 x i8] c"\0A\00\00\00"
; CHECK-DAG: @late = internal global i32 0 #[[WHY:[0-9]+]]
; CHECK: attributes #[[WHY]] = { "kiln.unsettled"="calls 'rand'" }
@sum = internal global i32 0
@late = internal global i32 0

define void @kernel() "kiln.entry"="0" {
  ret void
}
define internal void @setSum() {
start:
  br label %loop
loop:
  %i = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %i, 1
  %old = load i32, ptr @sum
  %new = add i32 %old, %next
  store i32 %new, ptr @sum
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %end
end:
  call ptr @llvm.invariant.start.p0(i64 4, ptr @sum)
  ret void
}
define internal void @setLate() {
  %value = call i32 @rand()
  store i32 %value, ptr @late
  call ptr @llvm.invariant.start.p0(i64 4, ptr @late)
  ret void
}
declare i32 @rand()
