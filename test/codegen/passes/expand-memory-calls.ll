; PASSES: expand-memory-calls
; CHECK-LABEL: @short_move(
; CHECK: load i32
; CHECK: load i16
; CHECK: store i32
; CHECK: store i16
; CHECK-NEXT: ret void
define void @short_move(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 8 %from, i64 6, i1 false)
  ret void
}

; CHECK-LABEL: @any_length(
; CHECK: icmp ugt ptr %to, %from
; CHECK: phi i64
; CHECK: load i8
; CHECK-NOT: call
; CHECK: ret void
define void @any_length(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 %n, i1 false)
  ret void
}
