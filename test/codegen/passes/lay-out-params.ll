; PASSES: lay-out-params
; The block has 128 bytes, so the last two values travel in the overflow buffer. The unused one is dropped.
; CHECK: define void @kiln_test(ptr addrspace(1) "kiln.param"="overflow 0 0" [[OVERFLOW:%.*]], ptr addrspace(1) "kiln.param"="pointer 0 0" %1, {{.*}} %13, i64 "kiln.param"="value 1 0" %14, i64 "kiln.param"="value 1 8" %15)
; CHECK: getelementptr inbounds i8, ptr addrspace(1) [[OVERFLOW]], i64 0
; CHECK: getelementptr inbounds i8, ptr addrspace(1) [[OVERFLOW]], i64 8
define void @kernel(ptr "kiln.param"="pointer 0 0" %p, i64 "kiln.param"="length 0 0" %unused,
    i64 "kiln.param"="value 2 0" %v0,
    i64 "kiln.param"="value 2 8" %v1,
    i64 "kiln.param"="value 2 16" %v2,
    i64 "kiln.param"="value 2 24" %v3,
    i64 "kiln.param"="value 2 32" %v4,
    i64 "kiln.param"="value 2 40" %v5,
    i64 "kiln.param"="value 2 48" %v6,
    i64 "kiln.param"="value 2 56" %v7,
    i64 "kiln.param"="value 2 64" %v8,
    i64 "kiln.param"="value 2 72" %v9,
    i64 "kiln.param"="value 2 80" %v10,
    i64 "kiln.param"="value 2 88" %v11,
    i64 "kiln.param"="value 1 0" %a, i64 "kiln.param"="value 1 8" %b, i64 "kiln.param"="value 1 16" %c,
    i64 "kiln.param"="value 1 24" %d, ptr "kiln.param"="overflow 0 0" %overflow) "kiln.entry"="0" {
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %sum = add i64 %ab, %cd
  store i64 %sum, ptr %p
  store volatile i64 %v0, ptr %p
  store volatile i64 %v1, ptr %p
  store volatile i64 %v2, ptr %p
  store volatile i64 %v3, ptr %p
  store volatile i64 %v4, ptr %p
  store volatile i64 %v5, ptr %p
  store volatile i64 %v6, ptr %p
  store volatile i64 %v7, ptr %p
  store volatile i64 %v8, ptr %p
  store volatile i64 %v9, ptr %p
  store volatile i64 %v10, ptr %p
  store volatile i64 %v11, ptr %p
  ret void
}
