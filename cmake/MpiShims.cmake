# One plugin per MPI flavour whose headers exist. None links its MPI: the program loads the site's
# library first. They lie in lib/oarlock beside the program's bin, built and installed alike.

set(shim_source "${PROJECT_SOURCE_DIR}/src/ranks/shim/shim.cpp")
set(shim_interface "${PROJECT_SOURCE_DIR}/src/ranks/shim/interface.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shim_source} ${shim_interface})
file(SHA256 "${shim_source}" source_hash)
file(SHA256 "${shim_interface}" interface_hash)
string(SHA256 shim_hash "${source_hash}${interface_hash}")
string(SUBSTRING "${shim_hash}" 0 16 shim_hash)
set(shim_build_id "OARLOCK_SHIM_BUILD_ID=\"${PROJECT_VERSION}-${shim_hash}\"")
target_compile_definitions(oarlock_ranks PRIVATE ${shim_build_id})

# An MPI from an environment module often has no pkg-config file, but its mpicc is on PATH.
find_program(mpi_compiler mpicc NO_CACHE)
if(mpi_compiler)
  cmake_path(GET mpi_compiler PARENT_PATH mpi_bin)
endif()

# Builds mpi-FLAVOUR.so against the first mpi.h that defines `mark`. -DOARLOCK_<flavour>_INCLUDE=DIR
# names the folder outright.
function(oarlock_mpi_shim flavour package mark)
  execute_process(COMMAND "${PKG_CONFIG_EXECUTABLE}" --cflags-only-I ${package}
                  OUTPUT_VARIABLE flags ERROR_QUIET)
  separate_arguments(folders UNIX_COMMAND "${flags}")
  list(TRANSFORM folders REPLACE "^-I" "")
  foreach(folder ${OARLOCK_${flavour}_INCLUDE} "${mpi_bin}/../include" ${folders})
    if(NOT EXISTS "${folder}/mpi.h")
      continue()
    endif()
    file(STRINGS "${folder}/mpi.h" marked REGEX "^#define +${mark} ")
    if(NOT marked)
      continue()
    endif()
    set(target oarlock_mpi_${flavour})
    add_library(${target} MODULE "${shim_source}")
    target_include_directories(${target} SYSTEM PRIVATE "${folder}")
    target_compile_definitions(${target} PRIVATE ${shim_build_id} OMPI_SKIP_MPICXX
                                                 MPICH_SKIP_MPICXX)
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME mpi-${flavour}
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oarlock")
    install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_BINDIR}/../lib/oarlock")
    add_dependencies(oarlock_ranks ${target})
    message(STATUS "MPI shim for ${flavour}: ${folder}")
    return()
  endforeach()
  message(STATUS "MPI shim for ${flavour}: no headers, not built")
endfunction()

oarlock_mpi_shim(openmpi ompi-c OPEN_MPI)
oarlock_mpi_shim(mpich mpich MPICH_VERSION)
