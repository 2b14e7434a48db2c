cmake_minimum_required(VERSION 3.25)
project(oarlock VERSION 0.1.0 LANGUAGES CXX)

option(OARLOCK_BUILD_TESTS "Build the tests" OFF)
option(OARLOCK_BUILD_BENCHMARKS "Build the benchmark programs" OFF)
option(OARLOCK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(OARLOCK_SANITIZE "" CACHE STRING "The value of -fsanitize, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(src)
add_subdirectory(spark)

if(OARLOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(OARLOCK_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
