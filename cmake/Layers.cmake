# One static library per layer, able to include only the layers that it names.
#
# src/ is on no include path. Each layer exports a folder that holds one link to its own sources, so
# `#include "store/cache.hpp"` compiles only in a target that links oarlock_store.

# oarlock_layer(FOLDER [USES layer...] [LINKS library...] [EXCLUDE regex])
function(oarlock_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "EXCLUDE" "USES;LINKS")
  cmake_path(GET folder FILENAME name)
  set(sources_root "${PROJECT_SOURCE_DIR}/src/${folder}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${sources_root}/*.[ch]pp")
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${layer_EXCLUDE}")
  endif()

  set(include_root "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${include_root}")
  file(CREATE_LINK "${sources_root}" "${include_root}/${name}" SYMBOLIC)

  add_library(oarlock_${name} STATIC ${sources})
  set_target_properties(oarlock_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(oarlock_${name} PUBLIC "${include_root}"
                                                    "${PROJECT_SOURCE_DIR}/include")
  list(TRANSFORM layer_USES PREPEND oarlock_)
  target_link_libraries(oarlock_${name} PUBLIC ${layer_USES} ${layer_LINKS})
endfunction()
