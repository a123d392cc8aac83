; PASSES: add-versions lower-ids
; TARGET: opencl:cpu
; The general entry point tests the range, and steps through it.
; CHECK-LABEL: define void @kernel(
; CHECK: icmp uge i64 {{.*}}, %items
; CHECK: mul i64 {{.*}}, %step
; The version for whole groups does neither.
; CHECK-LABEL: define void @kernel.1(
; CHECK-NOT: icmp uge
; CHECK-NOT: mul i64 {{.*}}, %step
; CHECK: store i64
; CHECK-LABEL: define void @kernel.2(
; CHECK: icmp uge i64 {{.*}}, %items
define void @kernel(ptr "kiln.param"="pointer 0 0" %p,
    i64 "kiln.param"="items 0 0" %items, i64 "kiln.param"="items 0 1" %y, i64 "kiln.param"="items 0 2" %z,
    i64 "kiln.param"="group_offset 0 0" %a, i64 "kiln.param"="group_offset 0 1" %b,
    i64 "kiln.param"="group_offset 0 2" %c, i64 "kiln.param"="start 0 0" %start,
    i64 "kiln.param"="step 0 0" %step) "kiln.entry"="0" {
  %i = call i64 @__kiln_global_id(i32 0)
  store i64 %i, ptr %p
  ret void
}
declare i64 @__kiln_global_id(i32)
