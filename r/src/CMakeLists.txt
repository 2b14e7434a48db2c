# The R package's module. The project's own CMakeLists.txt adds this folder, as OARLOCK_R_PACKAGE.

find_program(OARLOCK_RSCRIPT Rscript HINTS "$ENV{R_HOME}/bin" REQUIRED)
execute_process(COMMAND "${OARLOCK_RSCRIPT}" -e
                        "cat(R.home('include'), file.path(find.package('cpp11'), 'include'), sep=';')"
                OUTPUT_VARIABLE r_headers COMMAND_ERROR_IS_FATAL ANY)

# R's own symbols come from the process that loads it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.[ch]pp)
add_library(oarlock_r MODULE ${sources})
# They are searched last, since cpp11 carries an old fmt.
list(TRANSFORM r_headers PREPEND -idirafter)
target_compile_options(oarlock_r PRIVATE ${r_headers} -fno-plt)
target_include_directories(oarlock_r PRIVATE . ../inst/include)
target_compile_definitions(oarlock_r PRIVATE R_NO_REMAP STRICT_R_HEADERS)
target_link_libraries(oarlock_r PRIVATE oarlock_driver)
set_target_properties(oarlock_r PROPERTIES PREFIX "" OUTPUT_NAME oarlock)
