# The programs that `python -m bench` runs.

find_package(benchmark REQUIRED)

add_executable(store_bench store_bench.cpp)
target_link_libraries(store_bench PRIVATE oarlock_store benchmark::benchmark)

add_executable(mmap_graph mmap_graph.cpp)
target_link_libraries(mmap_graph PRIVATE oarlock_graph)
