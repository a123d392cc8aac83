; PASSES: mark-failures lower-messages meet-in-rounds
; CHECK-LABEL: @kernel(
; CHECK-NOT: @abort
; CHECK: cmpxchg ptr {{.*}}, i32 0
; CHECK: call i64 @__kiln_global_id(i32 2)
; CHECK-NOT: call
; CHECK: ret void
define void @kernel(i1 %bad, ptr "kiln.param"="status 0 0" %status) "kiln.entry"="0" {
  br i1 %bad, label %fail, label %end
fail:
  call void @abort()
  unreachable
end:
  ret void
}
declare void @abort()
