; PASSES: sort-blocks
; TARGET: opencl:gpu
; CHECK: first:
; CHECK: second:
; CHECK-NOT: never:
define void @backwards() {
  br label %first
second:
  ret void
first:
  br label %second
never:
  ret void
}
