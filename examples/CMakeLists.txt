# The examples, as a project of their own that uses an installed Oarlock:
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples

cmake_minimum_required(VERSION 3.20)
project(oarlock_examples LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(oarlock 0.2 REQUIRED COMPONENTS graph)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  if(name STREQUAL "cascade")
    target_link_libraries(${name} PRIVATE oarlock::graph)
  else()
    target_link_libraries(${name} PRIVATE oarlock::oarlock)
  endif()
endforeach()
