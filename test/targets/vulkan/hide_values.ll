; PASSES: hide-values
; CHECK-LABEL: @hidden(
; CHECK: [[IN_RANGE:%.*]] = icmp ult i32
; CHECK-NEXT: call i32 @spirv.constant(i32 7)
; CHECK: [[HOLDS:%.*]] = or i1 {{.*}}, [[IN_RANGE]]
; CHECK-NEXT: [[ZERO:%.*]] = select i1 [[HOLDS]], i64 0, i64 -1
; CHECK: [[PRODUCT:%.*]] = xor i64 %product, [[ZERO]]
; CHECK-NEXT: lshr i64 [[PRODUCT]], 32
; CHECK: [[REST:%.*]] = xor i64 %rest, [[ZERO]]
; CHECK-NEXT: add i64 [[REST]], 4
define i64 @hidden(i64 %x, i64 %y) {
  %product = mul i64 %x, %y
  %high = lshr i64 %product, 32
  %fits = icmp eq i64 %high, 0
  %rest = urem i64 %x, 15
  %sum = add i64 %rest, 4
  %result = select i1 %fits, i64 %sum, i64 0
  ret i64 %result
}

; CHECK-LABEL: @patterns(
; CHECK: [[UP:%.*]] = xor i32 %up,
; CHECK: or i32 [[UP]], %down
; CHECK: [[BIT:%.*]] = xor i32 %bit,
; CHECK: mul i32 [[BIT]], 3
; CHECK: [[SIGNED:%.*]] = xor i32 %signed,
; CHECK: uitofp i32 [[SIGNED]]
; CHECK: udiv i32 [[SIGNED]], %x
; CHECK: [[HALF:%.*]] = xor i32 %half,
; CHECK: @llvm.ctpop.i32(i32 [[HALF]])
; CHECK: xor i32 %below,
define void @patterns(i32 %x, i16 %narrow) {
  %wide = zext i16 %narrow to i32
  %low = and i32 %wide, 255
  %up = shl i32 %low, 8
  %down = lshr i32 %wide, 8
  %swapped = or i32 %up, %down
  %bit = and i32 %x, 1
  %row = mul i32 %bit, 3
  %signed = sext i16 %narrow to i32
  %real = uitofp i32 %signed to float
  %quotient = udiv i32 %signed, %x
  %half = and i32 %x, 65535
  %ones = call i32 @llvm.ctpop.i32(i32 %half)
  %less = icmp ult i32 %x, %wide
  %more = icmp ugt i32 %x, %wide
  %below = select i1 %less, i32 -1, i32 0
  %order = select i1 %more, i32 1, i32 %below
  ret void
}

; CHECK-LABEL: @converted_twice(
; CHECK: [[START:%.*]] = getelementptr i8, ptr addrspace(1) %array,
; CHECK: load i32, ptr addrspace(1) [[START]]
; CHECK: [[BITS:%.*]] = xor i32
; CHECK-NEXT: [[REAL:%.*]] = bitcast i32 [[BITS]] to float
; CHECK-NEXT: fptosi float [[REAL]]
define i32 @converted_twice(ptr addrspace(1) %array) {
  %whole = load i32, ptr addrspace(1) %array
  %real = sitofp i32 %whole to float
  %again = fptosi float %real to i32
  ret i32 %again
}

; CHECK-LABEL: @left_alone(
; CHECK-NOT: xor
; CHECK: ret i32
define i32 @left_alone(i32 %x, i32 %y) {
  %product = mul i32 %x, %y
  %third = udiv i32 %product, 3
  %byte = and i32 %third, 255
  %real = uitofp i32 %byte to float
  %packed = shl i32 %byte, 8
  ret i32 %packed
}
