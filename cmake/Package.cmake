# Installs the public API as the component `library`: headers, static libraries and a config for
# find_package(oarlock) that holds no path of the installation, which can therefore be moved.

include(CMakePackageConfigHelpers)

# In the order in which they link.
set(package_layers store ranks parallel machine formats base)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/oarlock")

# No public header includes a dependency's, so a user needs only its run-time package. The config
# looks for the very name that the loader will want, and first where this build found it.
function(oarlock_loader_names result)
  set(names "")
  foreach(library ${ARGN})
    execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${library}" OUTPUT_VARIABLE headers ERROR_QUIET)
    if(headers MATCHES "SONAME +([^\n]+)")
      cmake_path(REPLACE_FILENAME library "${CMAKE_MATCH_1}")
    endif()
    if(SKBUILD)
      cmake_path(GET library FILENAME library)
    endif()
    list(APPEND names "${library}")
  endforeach()
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

set(package_libraries ${pkgcfg_lib_hwloc_hwloc} ${pkgcfg_lib_isal_isal} ${pkgcfg_lib_uring_uring})
foreach(target fmt::fmt TBB::tbb)
  get_target_property(location ${target} LOCATION_${CMAKE_BUILD_TYPE})
  list(APPEND package_libraries "${location}")
endforeach()
oarlock_loader_names(package_dependencies ${package_libraries})
oarlock_loader_names(package_graph_dependencies ${pkgcfg_lib_highway_hwy_contrib}
                     ${pkgcfg_lib_highway_hwy} ${pkgcfg_lib_archive_archive}
                     ${pkgcfg_lib_icu_icui18n} ${pkgcfg_lib_icu_icuuc} ${ZLIB_LIBRARIES})

set(package_archive_folder "${CMAKE_INSTALL_LIBDIR}/oarlock")
configure_package_config_file(
  cmake/oarlock-config.cmake.in "${PROJECT_BINARY_DIR}/package/oarlock-config.cmake"
  INSTALL_DESTINATION "${package_folder}" NO_SET_AND_CHECK_MACRO
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR package_archive_folder)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/oarlock-config-version.cmake"
                                 COMPATIBILITY AnyNewerVersion)

list(TRANSFORM package_layers PREPEND oarlock_ OUTPUT_VARIABLE package_targets)
install(TARGETS oarlock_graph ${package_targets} ARCHIVE DESTINATION "${package_archive_folder}"
        COMPONENT library)
install(DIRECTORY include/oarlock TYPE INCLUDE COMPONENT library)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_folder}" COMPONENT library)
