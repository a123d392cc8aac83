; PASSES: meet-in-rounds
; Both of the kernel's barriers become the one meeting, which a failed item reaches too. The optimizer cannot
; see where a round goes on, so it cannot take the loop apart.
; CHECK: meeting:
; CHECK: subgroup_round:
; CHECK: [[STATE:%.*]] = call i32 @__kiln_hide
; CHECK-NEXT: switch i32 [[STATE]]
; CHECK: atomicrmw or
; CHECK: call void @__kiln_barrier()
; CHECK-NOT: call void @__kiln_barrier()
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
