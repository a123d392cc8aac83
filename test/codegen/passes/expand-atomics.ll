; PASSES: expand-atomics
; CHECK-LABEL: @updates(
; CHECK: atomicrmw add ptr %p
; CHECK: fadd float
; CHECK: cmpxchg ptr %p, i32
; CHECK-NOT: atomicrmw
; CHECK: store i32 {{.*}}, ptr %own
define void @updates(ptr %p) {
  %own = alloca i32
  atomicrmw add ptr %p, i32 1 monotonic
  atomicrmw fadd ptr %p, float 1.0 monotonic
  atomicrmw add ptr %own, i32 1 monotonic
  ret void
}
