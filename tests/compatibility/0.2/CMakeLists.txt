# A user's project of release 0.2.

cmake_minimum_required(VERSION 3.20)
project(client LANGUAGES CXX)

find_package(oarlock 0.2 REQUIRED COMPONENTS graph)
add_executable(client client.cpp)
target_link_libraries(client PRIVATE oarlock::graph)
