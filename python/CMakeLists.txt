# The compiled module, and a folder of links through which the package is imported from the build.

execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.[ch]pp)
nanobind_add_module(oarlock_python NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN oarlock ${sources})
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -w)
target_compile_definitions(oarlock_python PRIVATE OARLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(oarlock_python PRIVATE oarlock_driver)
add_dependencies(oarlock_python oarlock)

# In a wheel, the package's folder is the prefix of the installation.
if(SKBUILD)
  install(TARGETS oarlock_python LIBRARY DESTINATION .)
endif()

set(package "${PROJECT_BINARY_DIR}/python/oarlock")
set_target_properties(oarlock_python PROPERTIES OUTPUT_NAME _native
                                                LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS oarlock/*)
list(FILTER modules EXCLUDE REGEX __pycache__)
foreach(target ${modules} "${PROJECT_BINARY_DIR}/bin")
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
endforeach()

# NetworkX finds its backends in the metadata of installed packages, which a wheel gets from
# pyproject.toml.
set(metadata "${PROJECT_BINARY_DIR}/python/oarlock.dist-info")
file(WRITE "${metadata}/METADATA" "Metadata-Version: 2.1\nName: oarlock\nVersion: ${PROJECT_VERSION}\n")
file(WRITE "${metadata}/entry_points.txt" "[networkx.backends]\noarlock = oarlock._networkx\n")
