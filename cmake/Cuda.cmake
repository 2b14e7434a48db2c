# Compiles CUDA sources with nvcc, if there is one, into objects that the C++ compiler links. CMake's
# own CUDA language does not know the layout of NVIDIA's Python packages.

find_program(OARLOCK_NVCC nvcc PATHS /usr/local/cuda/bin DOC "CUDA's compiler; OFF builds without")
set(OARLOCK_CUDA_ARCHITECTURES "75;80;90" CACHE STRING
    "Compute capabilities to embed machine code for; the last one's PTX serves later GPUs")

# The plugin and the program must agree on every struct that a kernel gets.
file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS
     "${PROJECT_SOURCE_DIR}/include/oarlock/detail/gpu/*" "${PROJECT_SOURCE_DIR}/src/*_kernels.hpp")
list(APPEND device_headers
     "${PROJECT_SOURCE_DIR}/include/oarlock/gpu_view.hpp"
     "${PROJECT_SOURCE_DIR}/src/base/scramble.hpp"
     "${PROJECT_SOURCE_DIR}/src/formats/half.hpp"
     "${PROJECT_SOURCE_DIR}/src/store/gpu/devices/plugin.hpp"
     "${PROJECT_SOURCE_DIR}/src/store/gpu/devices/self_test.hpp"
     "${PROJECT_SOURCE_DIR}/src/workloads/graph/gpu/kernels/arc_list.hpp"
     "${PROJECT_SOURCE_DIR}/src/workloads/table/storage/piece.hpp"
     "${PROJECT_SOURCE_DIR}/src/workloads/kmeans/lloyd/tally_layout.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_headers})
set(device_hash "")
foreach(header ${device_headers})
  file(SHA256 "${header}" hash)
  string(SHA256 device_hash "${device_hash}${hash}")
endforeach()
string(SUBSTRING "${device_hash}" 0 16 device_hash)
set(OARLOCK_GPU_BUILD_ID "OARLOCK_GPU_BUILD_ID=\"${PROJECT_VERSION}-${device_hash}\"")

set(OARLOCK_HAS_CUDA OFF)
if(OARLOCK_NVCC)
  file(REAL_PATH "${OARLOCK_NVCC}" cuda_root)
  cmake_path(GET cuda_root PARENT_PATH cuda_root)
  find_library(OARLOCK_CUDA_RUNTIME cudart_static REQUIRED HINTS "${cuda_root}/.."
               PATH_SUFFIXES lib64 lib targets/${CMAKE_SYSTEM_PROCESSOR}-linux/lib)
  set(OARLOCK_HAS_CUDA ON)
endif()

# oarlock_cuda_source(TARGET SOURCE [FLAG...]) adds the source, with the target's include folders,
# and the static CUDA runtime, which starts without a driver.
function(oarlock_cuda_source target source)
  cmake_path(ABSOLUTE_PATH source)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.cu.o")
  set(flags -std=c++20 -O3 -ccbin "${CMAKE_CXX_COMPILER}"
            -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Wno-missing-field-initializers)
  foreach(architecture ${OARLOCK_CUDA_ARCHITECTURES})
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
    set(ptx -gencode=arch=compute_${architecture},code=compute_${architecture})
  endforeach()
  if(OARLOCK_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${OARLOCK_NVCC}" ${flags} ${ptx} ${ARGN}
            "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>"
            -MD -MF "${object}.d" -c "${source}" -o "${object}"
    DEPENDS "${source}" DEPFILE "${object}.d"
    COMMENT "Building CUDA object ${target}.cu.o" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${object}")
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE "${OARLOCK_CUDA_RUNTIME}" Threads::Threads rt ${CMAKE_DL_LIBS})
endfunction()
