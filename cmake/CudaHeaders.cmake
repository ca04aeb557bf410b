# The target drrkit_cuda_headers: cuda.h and nvrtc.h, and no library. They come from a CUDA toolkit, from
# NVIDIA's Python packages if those are installed, or else from those packages fetched into the build
# folder, where drrkit also finds their NVRTC at run time. So every build can use a GPU.
option(DRRKIT_FETCH_CUDA "Fetch NVIDIA's Python packages even if a CUDA toolkit is installed" OFF)

find_package(Python 3.9 QUIET COMPONENTS Interpreter)
set(hints ${PROJECT_BINARY_DIR}/nvidia/cu13)
set(where NO_DEFAULT_PATH)
if(NOT DRRKIT_FETCH_CUDA)
  find_program(DRRKIT_NVCC nvcc)
  cmake_path(GET DRRKIT_NVCC PARENT_PATH nvcc_folder)
  list(PREPEND hints ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_folder}/..)
  if(Python_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*(p + '/nvidia/cu13' for p in sys.path), sep=';', end='')"
                    OUTPUT_VARIABLE packages)
    list(APPEND hints ${packages})
  endif()
  set(where)
endif()

function(has_cuda_12 result folder)
  if(EXISTS ${folder}/cuda.h AND EXISTS ${folder}/nvrtc.h)
    file(STRINGS ${folder}/cuda.h version REGEX "^#define CUDA_VERSION (1[2-9]|[2-9][0-9])[0-9][0-9][0-9]")
  endif()
  if(NOT version)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

macro(find_cuda_headers)
  find_path(DRRKIT_CUDA_INCLUDE cudaTypedefs.h HINTS ${hints} PATH_SUFFIXES include VALIDATOR has_cuda_12 NO_CACHE ${where})
endmacro()

find_cuda_headers()
if(NOT DRRKIT_CUDA_INCLUDE AND Python_FOUND)
  message(STATUS "Fetching NVRTC and the CUDA headers with pip")
  # NVRTC 12 too, for the drivers and GPUs that 13 does not support.
  execute_process(COMMAND ${Python_EXECUTABLE} -m pip install --quiet --no-deps --target ${PROJECT_BINARY_DIR}/pip
                          "nvidia-cuda-runtime==13.*" "nvidia-cuda-nvrtc==13.0.*" nvidia-cuda-nvrtc-cu12)
  file(RENAME ${PROJECT_BINARY_DIR}/pip/nvidia ${PROJECT_BINARY_DIR}/nvidia RESULT ignored)
  find_cuda_headers()
endif()
if(NOT DRRKIT_CUDA_INCLUDE)
  message(FATAL_ERROR "drrkit needs cuda.h and nvrtc.h of CUDA 12 or later, though no GPU. Install Python with pip "
                      "(python3-pip), which fetches them; or set CUDAToolkit_ROOT to a CUDA toolkit.")
endif()
message(STATUS "CUDA headers: ${DRRKIT_CUDA_INCLUDE}")

add_library(drrkit_cuda_headers INTERFACE)
target_include_directories(drrkit_cuda_headers SYSTEM INTERFACE ${DRRKIT_CUDA_INCLUDE})
