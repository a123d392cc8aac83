; PASSES: pack-constants
; The pointer to byte 1 of @text has the tag of the constant space.
; CHECK: @constants = internal addrspace(2) constant [4 x i32] [i32 6513249, i32 0, i32 1, i32 1610612736]
; CHECK: "kiln.holds_pointers"
@text = internal constant [4 x i8] c"abc\00"
@rest = internal constant ptr getelementptr (i8, ptr @text, i64 1)

define ptr @read() {
  %pointer = load ptr, ptr @rest
  ret ptr %pointer
}
