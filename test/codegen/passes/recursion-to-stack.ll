; PASSES: inline-everything
; CHECK-LABEL: @kernel(
; CHECK: alloca [128 x i32]
; CHECK-NOT: call {{.*}}introsort
define void @kernel(ptr %p, i32 %n) "kiln.entry"="0" {
  call void @_ZSt16__introsort_loopPii(ptr %p, i32 %n)
  ret void
}
define internal void @_ZSt16__introsort_loopPii(ptr %p, i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %deeper
deeper:
  %less = sub i32 %n, 1
  call void @_ZSt16__introsort_loopPii(ptr %p, i32 %less)
  store volatile i32 %n, ptr %p
  br label %end
end:
  ret void
}
