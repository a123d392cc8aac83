; PASSES: lay-out-params
; The block has 32 bytes, so the last two values travel in the overflow buffer. The unused one is dropped.
; CHECK: define void @kiln_test(ptr addrspace(1) "kiln.param"="overflow 0 0" [[OVERFLOW:%.*]], ptr addrspace(1) "kiln.param"="pointer 0 0" %1, i64 "kiln.param"="value 1 0" %2, i64 "kiln.param"="value 1 8" %3)
; CHECK: getelementptr inbounds i8, ptr addrspace(1) [[OVERFLOW]], i64 0
; CHECK: getelementptr inbounds i8, ptr addrspace(1) [[OVERFLOW]], i64 8
define void @kernel(ptr "kiln.param"="pointer 0 0" %p, i64 "kiln.param"="length 0 0" %unused,
    i64 "kiln.param"="value 1 0" %a, i64 "kiln.param"="value 1 8" %b, i64 "kiln.param"="value 1 16" %c,
    i64 "kiln.param"="value 1 24" %d, ptr "kiln.param"="overflow 0 0" %overflow) "kiln.entry"="0" {
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %sum = add i64 %ab, %cd
  store i64 %sum, ptr %p
  ret void
}
