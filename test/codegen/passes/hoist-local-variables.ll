; PASSES: hoist-local-variables drop-host-details place-local-variables
; CHECK: @local = internal addrspace(3) global [64 x float] undef, align 16
; CHECK: %own = alloca float
; CHECK-NOT: call void @llvm.var.annotation
; CHECK: store float 0{{.*}}, ptr addrspacecast (ptr addrspace(3) @local to ptr)
@name = private constant [11 x i8] c"kiln.local\00"

define void @kernel() {
  %tile = alloca [8 x [8 x float]], align 16
  %own = alloca float
  call void @llvm.var.annotation.p0.p0(ptr %tile, ptr @name, ptr null, i32 0, ptr null)
  store float 0.0, ptr %tile
  ret void
}
