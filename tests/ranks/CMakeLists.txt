# The program that the tests of ranks and launch start as ranks.

add_executable(rank_program rank_program.cpp)
target_link_libraries(rank_program PRIVATE oarlock_ranks oarlock_launch)
