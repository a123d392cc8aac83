# Removes from textual IR what would tie it to one processor or keep it from being inlined into a kernel.
file(READ ${INPUT} ir)
string(REGEX MATCHALL "\nattributes #[0-9]+ = [^\n]*" groups "${ir}")
foreach(group ${groups})
  string(REGEX REPLACE " (\"[^\"]*\"(=\"[^\"]*\")?|nobuiltin)" "" neutral "${group}")
  string(REPLACE "{ }" "{ nounwind }" neutral "${neutral}")
  string(REPLACE "${group}" "${neutral}" ir "${ir}")
endforeach()
# The kernel's own module decides these flags.
string(REGEX REPLACE "\n!llvm.module.flags = [^\n]*" "" ir "${ir}")
file(WRITE ${OUTPUT} "${ir}")
