; PASSES: fold-constant-math
; CHECK-LABEL: @kernel(
; CHECK-NEXT: store i32 10
define void @kernel(ptr %p) "kiln.entry"="0" {
  %logarithm = call x86_fp80 @llvm.log2.f80(x86_fp80 0xK40098000000000000000)
  %bits = fptoui x86_fp80 %logarithm to i32
  store i32 %bits, ptr %p
  ret void
}
