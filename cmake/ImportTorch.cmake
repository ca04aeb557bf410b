# The target drrkit::libtorch, from the folder DRRKIT_TORCH. It is imported by path, because
# find_package(Torch) demands a CUDA toolkit of PyPI's torch, and drrkit needs none.
if(NOT TARGET drrkit::libtorch)
  if(NOT EXISTS ${DRRKIT_TORCH}/lib/libtorch_cpu.so)
    message(FATAL_ERROR "DRRKIT_TORCH is '${DRRKIT_TORCH}', which has no lib/libtorch_cpu.so")
  endif()
  add_library(drrkit::libtorch INTERFACE IMPORTED GLOBAL)
  target_include_directories(drrkit::libtorch INTERFACE ${DRRKIT_TORCH}/include
                                                        ${DRRKIT_TORCH}/include/torch/csrc/api/include)
  # No symbol comes from libtorch.so, but it brings in the CUDA back end.
  target_link_libraries(
    drrkit::libtorch INTERFACE -Wl,--push-state,--no-as-needed ${DRRKIT_TORCH}/lib/libtorch.so -Wl,--pop-state
                               ${DRRKIT_TORCH}/lib/libtorch_cpu.so ${DRRKIT_TORCH}/lib/libc10.so)
  target_link_options(drrkit::libtorch INTERFACE LINKER:--allow-shlib-undefined)
endif()
