; PASSES: stop-failed-items
; Both of the kernel's barriers become the one meeting, which a failed item reaches too.
; CHECK: meeting:
; CHECK: wait:
; CHECK-NEXT: call void @__kiln_barrier()
; CHECK-NEXT: load i32, ptr @failed
; CHECK: call void @__kiln_barrier()
; CHECK: br i1 {{.*}}, label %group_round, label %after_round
; CHECK-NOT: call void @__kiln_stop
define void @kernel(i1 %bad) "kiln.entry"="0" {
  call void @__kiln_barrier()
  br i1 %bad, label %fail, label %end
fail:
  call void @__kiln_stop()
  unreachable
end:
  call void @__kiln_barrier()
  ret void
}
declare void @__kiln_barrier()
declare void @__kiln_stop()
