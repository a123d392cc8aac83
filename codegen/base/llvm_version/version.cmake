# This folder holds all that differs between the releases of LLVM that Kiln builds with. Here is the build's part.
if(LLVM_VERSION_MAJOR EQUAL 19)
  set(KILN_SPIRV_TRANSLATOR llvm-spirv-19)
  set(KILN_SCALARIZER scalarizer)
  set(KILN_SCALARIZER_FLAGS -scalarize-load-store)
elseif(LLVM_VERSION_MAJOR EQUAL 22)
  # No translator is packaged for it, so LLVM's own SPIR-V back end stands in.
  set(KILN_SPIRV_TRANSLATOR llc)
  set(KILN_SCALARIZER scalarizer<load-store>)
  # It deprecates calls for which LLVM 19 has no replacement.
  set(KILN_LLVM_FLAGS -Wno-deprecated-declarations)
else()
  message(FATAL_ERROR "Kiln needs LLVM 19 or 22, and found ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}. Name another with "
                      "-DLLVM_DIR=..., or build the stub alone with -DKILN_BUILD_COMPILER=OFF.")
endif()
