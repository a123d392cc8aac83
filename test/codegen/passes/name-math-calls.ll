; PASSES: name-math-calls
; CHECK: call float @sinf(float %x)
; CHECK: call double @fmod(double %y, double %y)
; CHECK: call float @llvm.sqrt.f32
; CHECK: call { i64, i64 } @__fixdfti(double %y)
define void @kernel(float %x, double %y) "kiln.entry"="0" {
  call float @llvm.sin.f32(float %x)
  frem double %y, %y
  call float @llvm.sqrt.f32(float %x)
  fptosi double %y to i128
  ret void
}
