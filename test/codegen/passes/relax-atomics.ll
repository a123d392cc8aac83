; PASSES: relax-atomics
; CHECK: call void @__kiln_fence(i32 4, i32 0)
; CHECK-NEXT: store atomic i32 1, ptr %p syncscope("workgroup") monotonic
; CHECK-NEXT: load atomic i32, ptr %p monotonic
; CHECK-NEXT: ret void
define void @kernel(ptr %p) "kiln.entry"="0" {
  %scoped = call ptr @__kiln_scoped(ptr %p, i32 0)
  store atomic i32 1, ptr %scoped release, align 4
  load atomic i32, ptr %p monotonic, align 4
  ret void
}
declare ptr @__kiln_scoped(ptr, i32)
