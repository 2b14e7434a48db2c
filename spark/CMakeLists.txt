# The jar for Spark and Hadoop. It holds only our classes, and runs on Spark 3.5 and 4, from Java 8.

set(OARLOCK_SPARK_HOME "$ENV{SPARK_HOME}" CACHE PATH "A Spark to compile the jar against")
find_package(Java QUIET COMPONENTS Development)
if(NOT Java_FOUND OR NOT EXISTS "${OARLOCK_SPARK_HOME}/jars")
  message(STATUS "Spark jar: no JDK or no OARLOCK_SPARK_HOME, not built")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.java)
set(classes "${CMAKE_CURRENT_BINARY_DIR}/classes")
set(jar "${PROJECT_BINARY_DIR}/lib/oarlock/oarlock-spark.jar")
# The three that are off object to Spark's own jars, and to the target of Java 8.
set(warnings -Xlint:all,-path,-classfile,-options)
if(OARLOCK_WARNINGS_AS_ERRORS)
  list(APPEND warnings -Werror)
endif()
add_custom_command(
  OUTPUT "${jar}"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${classes}"
  COMMAND "${Java_JAVAC_EXECUTABLE}" --release 8 -proc:none ${warnings}
          -cp "${OARLOCK_SPARK_HOME}/jars/*" -d "${classes}" ${sources}
  COMMAND "${Java_JAR_EXECUTABLE}" cf "${jar}" -C "${classes}" .
  DEPENDS ${sources}
  COMMENT "Building oarlock-spark.jar"
  VERBATIM)
add_custom_target(oarlock_spark_jar DEPENDS "${jar}")
add_dependencies(oarlock oarlock_spark_jar)
install(FILES "${jar}" DESTINATION "${CMAKE_INSTALL_BINDIR}/../lib/oarlock")
