; PASSES: drop-host-details
; CHECK: define void @kernel(ptr %p) [[ATTRIBUTES:#[0-9]+]] {
; CHECK-NEXT: call void @__kiln_barrier()
; CHECK-NOT: landingpad
; CHECK: attributes [[ATTRIBUTES]] = { convergent nounwind }
define void @kernel(ptr noalias %p) noinline "target-cpu"="x86-64" personality ptr null {
  invoke void @__kiln_barrier() to label %next unwind label %handler
next:
  ret void
handler:
  landingpad { ptr, i32 } cleanup
  unreachable
}
declare void @__kiln_barrier()
