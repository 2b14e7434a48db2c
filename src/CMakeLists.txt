# The layers, lowest first. docs/architecture.md gives each one's job.

oarlock_layer(base LINKS fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
oarlock_layer(formats USES base LINKS FastFloat::fast_float PkgConfig::archive PkgConfig::icu
              ZLIB::ZLIB)
oarlock_layer(machine USES base LINKS PkgConfig::hwloc ${CMAKE_DL_LIBS})
oarlock_layer(parallel USES machine base LINKS TBB::tbb)
oarlock_layer(ranks USES machine base LINKS ${CMAKE_DL_LIBS} EXCLUDE "/shim/")
oarlock_layer(store USES machine formats base LINKS PkgConfig::uring PkgConfig::isal ${CMAKE_DL_LIBS})
oarlock_layer(workloads/graph USES store ranks parallel formats LINKS PkgConfig::highway
              EXCLUDE "/algorithms/")
oarlock_layer(workloads/kmeans USES store ranks parallel formats LINKS PkgConfig::highway)
oarlock_layer(workloads/embed USES graph store)
oarlock_layer(workloads/table USES store ranks parallel formats LINKS PkgConfig::highway)
oarlock_layer(launch USES machine base EXCLUDE "/preload/.*\\.cpp$")
oarlock_layer(profile USES launch LINKS libdw::headers EXCLUDE "/pmpi/.*\\.cpp$")
oarlock_layer(fabric USES parallel formats LINKS scotch::scotch PkgConfig::yaml)
oarlock_layer(driver USES embed graph kmeans table launch profile fabric)
oarlock_layer(cli USES driver LINKS CLI11::CLI11 EXCLUDE "main\\.cpp$")

# The public C++ API, for a project that adds this one with add_subdirectory().
add_library(oarlock_api INTERFACE)
target_compile_features(oarlock_api INTERFACE cxx_std_20)
target_link_libraries(oarlock_api INTERFACE oarlock_store oarlock_ranks oarlock_parallel)
add_library(oarlock::oarlock ALIAS oarlock_api)
add_library(oarlock_graph_api INTERFACE)
target_link_libraries(oarlock_graph_api INTERFACE oarlock_graph oarlock_api)
add_library(oarlock::graph ALIAS oarlock_graph_api)

include(../cmake/MpiShims.cmake)

# The graph algorithms see the public headers alone, as a user's would.
file(GLOB algorithm_sources CONFIGURE_DEPENDS workloads/graph/algorithms/*.cpp)
add_library(oarlock_algorithms OBJECT ${algorithm_sources})
target_include_directories(oarlock_algorithms PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_sources(oarlock_graph PRIVATE $<TARGET_OBJECTS:oarlock_algorithms>)

# The Python that builds a wheel is not the one that will run it.
if(NOT SKBUILD)
  set(build_python "${Python_EXECUTABLE}")
endif()
set_source_files_properties(formats/python/channel.cpp PROPERTIES COMPILE_DEFINITIONS
                            OARLOCK_BUILD_PYTHON="${build_python}")
# The public library needs the first of these and not the second. Kept apart from their layers' other
# sources, they spare its users from linking libarchive and ICU.
set_source_files_properties(formats/npy.cpp store/datasets/user_input.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Highway includes these again for each instruction set.
set_source_files_properties(workloads/graph/storage/pages/page_decoder.cpp
                            workloads/kmeans/search/nearest.cpp
                            workloads/kmeans/search/screen.cpp workloads/kmeans/lloyd/sums.cpp
                            workloads/table/groups/totals.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(OARLOCK_SANITIZE STREQUAL "thread")
  set_source_files_properties(parallel/threads.cpp PROPERTIES COMPILE_OPTIONS
                              "-fno-sanitize=thread;-DOARLOCK_TELL_THREAD_SANITIZER")
endif()

add_executable(oarlock cli/main.cpp)
target_compile_definitions(oarlock PRIVATE OARLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(oarlock PRIVATE oarlock_cli)
install(TARGETS oarlock)

set_source_files_properties(store/gpu/devices/plugin.cpp
                            PROPERTIES COMPILE_DEFINITIONS "${OARLOCK_GPU_BUILD_ID}")
if(OARLOCK_HAS_CUDA)
  add_library(oarlock_cuda MODULE)
  target_include_directories(oarlock_cuda PRIVATE
                             "$<TARGET_PROPERTY:oarlock_embed,INTERFACE_INCLUDE_DIRECTORIES>"
                             "$<TARGET_PROPERTY:oarlock_table,INTERFACE_INCLUDE_DIRECTORIES>"
                             "$<TARGET_PROPERTY:oarlock_kmeans,INTERFACE_INCLUDE_DIRECTORIES>")
  oarlock_cuda_source(oarlock_cuda cuda/plugin.cu "-D${OARLOCK_GPU_BUILD_ID}")
  set_target_properties(oarlock_cuda PROPERTIES PREFIX "" OUTPUT_NAME cuda
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oarlock")
  install(TARGETS oarlock_cuda LIBRARY DESTINATION "${CMAKE_INSTALL_BINDIR}/../lib/oarlock")
  add_dependencies(oarlock oarlock_cuda)
endif()

add_executable(oarlock-task cli/task_main.cpp)
target_link_libraries(oarlock-task PRIVATE oarlock_profile)
add_dependencies(oarlock oarlock-task)
install(TARGETS oarlock-task)
if(OARLOCK_SANITIZE)
  # These are built for a test that needs them, or when they are named.
  set_target_properties(oarlock oarlock-task oarlock_cli oarlock_driver oarlock_launch
                        oarlock_profile PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

foreach(script launch/program/relocated.sh launch/backends/discover-gpus.sh
               profile/hooks/sitecustomize.py profile/hooks/hook.R)
  cmake_path(GET script FILENAME name)
  configure_file(${script} "${PROJECT_BINARY_DIR}/lib/oarlock/${name}" COPYONLY)
  install(PROGRAMS ${script} DESTINATION "${CMAKE_INSTALL_BINDIR}/../lib/oarlock")
endforeach()

# oarlock_preload(TARGET FILE_NAME SOURCE...) makes a library that enters users' processes, and so
# needs neither an MPI nor a C++ library to load.
function(oarlock_preload target name)
  add_library(${target} MODULE ${ARGN})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -ftls-model=initial-exec)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--no-undefined)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oarlock")
  install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_BINDIR}/../lib/oarlock")
  add_dependencies(oarlock-task ${target})
endfunction()

if(OARLOCK_SANITIZE)
  return()
endif()
oarlock_preload(oarlock_mpi_io mpi-io launch/preload/mpi_io.cpp)
foreach(flavour openmpi mpich)
  if(TARGET oarlock_${flavour}_headers)
    oarlock_preload(oarlock_pmpi_${flavour} pmpi-${flavour} profile/pmpi/tally.cpp
                    profile/pmpi/wrappers.cpp)
    target_link_libraries(oarlock_pmpi_${flavour} PRIVATE oarlock_${flavour}_headers)
  endif()
endforeach()
