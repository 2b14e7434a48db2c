# The parsers as fuzz targets: under GoogleTest with seeded mutations, or under libFuzzer.

add_library(fuzz_targets STATIC data_targets.cpp fabric_targets.cpp job_targets.cpp
                                storage_targets.cpp)
target_link_libraries(fuzz_targets PUBLIC oarlock_graph oarlock_kmeans oarlock_table oarlock_profile
                                          oarlock_fabric oarlock_test_support PkgConfig::archive)

add_executable(fuzz_test fuzz_test.cpp)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)
gtest_discover_tests(fuzz_test DISCOVERY_MODE PRE_TEST TEST_PREFIX "fuzz.")

if(OARLOCK_SANITIZE MATCHES "fuzzer")
  add_executable(fuzzer libfuzzer.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES CXX_VISIBILITY_PRESET default)
else()
  add_library(fuzzer OBJECT libfuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets)
