; PASSES: resolve-pointers
; CHECK-LABEL: @one_space(
; CHECK-NEXT: [[AT:%.*]] = getelementptr i32, ptr addrspace(1) %global, i64 %i
; CHECK-NEXT: load i32, ptr addrspace(1) [[AT]]
define i32 @one_space(ptr addrspace(1) %global, i64 %i) {
  %p = addrspacecast ptr addrspace(1) %global to ptr
  %at = getelementptr i32, ptr %p, i64 %i
  %value = load i32, ptr %at
  ret i32 %value
}

; CHECK-LABEL: @global_or_private(
; CHECK: %pool = alloca [1 x i32]
; CHECK: select i1 %c, i64
; CHECK: lshr i64 {{.*}}, 61
; CHECK: getelementptr i8, ptr %pool
; CHECK: store i32 1, ptr
; CHECK: store i32 1, ptr addrspace(1)
define void @global_or_private(ptr addrspace(1) %global, i1 %c) {
  %own = alloca i32
  %p = addrspacecast ptr addrspace(1) %global to ptr
  %either = select i1 %c, ptr %p, ptr %own
  store i32 1, ptr %either
  ret void
}
