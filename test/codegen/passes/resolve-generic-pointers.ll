; PASSES: resolve-pointers
; TARGET: opencl:gpu
; CHECK-LABEL: @global_or_local(
; CHECK-NOT: br
; CHECK: load i32, ptr addrspace(4)
define i32 @global_or_local(ptr addrspace(1) %global, ptr addrspace(3) %local, i1 %c) {
  %p = addrspacecast ptr addrspace(1) %global to ptr
  %q = addrspacecast ptr addrspace(3) %local to ptr
  %either = select i1 %c, ptr %p, ptr %q
  %value = load i32, ptr %either
  ret i32 %value
}

@constants = internal addrspace(2) constant [1 x i32] [i32 7]

; CHECK-LABEL: @constant_memory_needs_a_tag(
; CHECK-NOT: addrspace(4)
; CHECK: load i32, ptr addrspace(2)
define i32 @constant_memory_needs_a_tag(ptr addrspace(1) %global, i1 %c) {
  %p = addrspacecast ptr addrspace(1) %global to ptr
  %either = select i1 %c, ptr %p, ptr addrspacecast (ptr addrspace(2) @constants to ptr)
  %value = load i32, ptr %either
  ret i32 %value
}
