; PASSES: index-arrays
; A variable whose accesses are known keeps its own type. Those whose pointers mix share an array.
; CHECK-DAG: [[POOL:@local[.0-9]*]] = internal addrspace(3) global [8 x i32]
; CHECK-DAG: [[TILE:@local[.0-9]*]] = internal addrspace(3) global [16 x float]
@tile = internal addrspace(3) global [16 x float] undef, align 4
@front = internal addrspace(3) global [4 x i32] undef, align 4
@back = internal addrspace(3) global [4 x i32] undef, align 4

; CHECK-LABEL: @known(
; CHECK: [[INDEX:%.*]] = add i32 {{%.*}}, 0
; CHECK-NEXT: [[ELEMENT:%.*]] = call ptr addrspace(3) @spirv.element.3(ptr addrspace(3) [[TILE]], i32 [[INDEX]])
; CHECK-NEXT: store float 1.0{{.*}} [[ELEMENT]]
; CHECK-NEXT: store float 2.0{{.*}} %buffer
define void @known(i64 %i, ptr addrspace(1) %buffer) {
  %p = getelementptr float, ptr addrspace(3) @tile, i64 %i
  store float 1.0, ptr addrspace(3) %p
  store float 2.0, ptr addrspace(1) %buffer
  ret void
}

; CHECK-LABEL: @swapped(
; CHECK: select i1 %odd, i32 0, i32 16
; CHECK: @spirv.element.3(ptr addrspace(3) [[POOL]],
; CHECK: atomicrmw add
; A byte beside an atomic word must leave its neighbours to other items.
; CHECK: atomicrmw and {{.*}}, i32 -256
; CHECK-NEXT: atomicrmw or {{.*}}, i32 7
define void @swapped(i1 %odd) {
  %p = select i1 %odd, ptr addrspace(3) @front, ptr addrspace(3) @back
  atomicrmw add ptr addrspace(3) %p, i32 1 monotonic
  store i8 7, ptr addrspace(3) @back
  ret void
}
