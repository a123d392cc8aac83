; PASSES: split-composites
; CHECK-LABEL: @aggregate(
; CHECK-NEXT: load i8, ptr %p, align 4
; CHECK-NEXT: getelementptr inbounds i8, ptr %p, i64 4
; CHECK-NEXT: [[SECOND:%.*]] = load float
; CHECK-NEXT: ret float [[SECOND]]
define float @aggregate(ptr %p) {
  %pair = load { i8, float }, ptr %p, align 4
  %second = extractvalue { i8, float } %pair, 1
  ret float %second
}

; CHECK-LABEL: @odd_vector(
; CHECK-COUNT-3: load i16
; CHECK: select
define i16 @odd_vector(ptr %p, i32 %i) {
  %three = load <3 x i16>, ptr %p, align 2
  %one = extractelement <3 x i16> %three, i32 %i
  ret i16 %one
}

; CHECK-LABEL: @wide_access_stays_whole(
; CHECK: load <4 x i32>, ptr %p, align 16
define i8 @wide_access_stays_whole(ptr %p) {
  %bytes = load <16 x i8>, ptr %p, align 16
  %one = extractelement <16 x i8> %bytes, i32 5
  ret i8 %one
}
