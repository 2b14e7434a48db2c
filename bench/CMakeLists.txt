# The programs that `python -m bench` runs.

find_package(benchmark REQUIRED)

add_executable(store_bench store_bench.cpp)
target_link_libraries(store_bench PRIVATE oarlock_store benchmark::benchmark)

add_executable(loop_bench parallel/loop_bench.cpp)
target_link_libraries(loop_bench PRIVATE oarlock_parallel)
target_compile_options(loop_bench PRIVATE -fopenmp)
target_link_options(loop_bench PRIVATE -fopenmp)

add_executable(pipeline_bench parallel/pipeline_bench.cpp)
target_link_libraries(pipeline_bench PRIVATE oarlock_parallel)

add_executable(reduce_bench ranks/with_oarlock.cpp)
target_link_libraries(reduce_bench PRIVATE oarlock_ranks)
oarlock_mpi_programs(reduce_bench ranks/with_mpi.cpp)

# What bench/gpu/check.sh runs.
add_library(gpu_bench_host OBJECT gpu/gpu_bench.cpp)
target_link_libraries(gpu_bench_host PUBLIC oarlock_graph)
if(OARLOCK_HAS_CUDA)
  add_executable(gpu_bench)
  target_link_libraries(gpu_bench PRIVATE gpu_bench_host)
  oarlock_cuda_source(gpu_bench gpu/device.cu)
endif()

# A peer, where it is installed.
pkg_check_modules(simgrid QUIET IMPORTED_TARGET simgrid)
if(simgrid_FOUND)
  add_executable(simgrid_flows programs/simgrid_flows.cpp)
  target_link_libraries(simgrid_flows PRIVATE PkgConfig::simgrid)
endif()
