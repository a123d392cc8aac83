; PASSES: align-accesses
; CHECK-LABEL: @packed(
; CHECK-COUNT-2: load i16, ptr addrspace(1) {{.*}}, align 2
; CHECK-NOT: load
; CHECK: store i32 {{.*}}, align 4
define void @packed(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p, align 2
  store i32 %x, ptr addrspace(1) %p, align 4
  ret void
}

; CHECK-LABEL: @private_atomic(
; CHECK-NOT: atomicrmw
; CHECK: [[OLD:%.*]] = load i32, ptr %p
; CHECK: store i32
; CHECK-NEXT: ret i32 [[OLD]]
define i32 @private_atomic(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 monotonic
  ret i32 %old
}
