# The libraries that the program links. All come from the system; nothing is downloaded.

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
find_package(CLI11 QUIET)
find_package(FastFloat QUIET)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(TBB QUIET)
find_package(ZLIB QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(archive QUIET IMPORTED_TARGET libarchive)
  pkg_check_modules(icu QUIET IMPORTED_TARGET icu-i18n icu-uc)
  pkg_check_modules(highway QUIET IMPORTED_TARGET libhwy libhwy-contrib)
  pkg_check_modules(hwloc QUIET IMPORTED_TARGET hwloc)
  pkg_check_modules(isal QUIET IMPORTED_TARGET libisal)
  pkg_check_modules(uring QUIET IMPORTED_TARGET liburing)
  pkg_check_modules(yaml QUIET IMPORTED_TARGET yaml-cpp)
endif()

# Few distributions give Scotch a package file. Its messages are a library apart.
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch)
find_library(SCOTCH_LIBRARY scotch)
find_library(SCOTCH_ERROR_LIBRARY scotcherr)
if(SCOTCH_INCLUDE_DIR AND SCOTCH_LIBRARY AND SCOTCH_ERROR_LIBRARY)
  set(scotch_FOUND TRUE)
  add_library(scotch::scotch INTERFACE IMPORTED)
  target_include_directories(scotch::scotch INTERFACE "${SCOTCH_INCLUDE_DIR}")
  target_link_libraries(scotch::scotch INTERFACE "${SCOTCH_LIBRARY}" "${SCOTCH_ERROR_LIBRARY}")
endif()

# Only its header, since the library is loaded at run time, on the hosts that have it.
find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
if(LIBDW_INCLUDE_DIR)
  set(libdw_FOUND TRUE)
  add_library(libdw::headers INTERFACE IMPORTED)
  target_include_directories(libdw::headers INTERFACE "${LIBDW_INCLUDE_DIR}")
endif()

# Each with its package in Debian and Ubuntu.
set(needed PkgConfig=pkg-config CLI11=libcli11-dev FastFloat=libfast-float-dev fmt=libfmt-dev
           nlohmann_json=nlohmann-json3-dev TBB=libtbb-dev ZLIB=zlib1g-dev highway=libhwy-dev
           hwloc=libhwloc-dev isal=libisal-dev uring=liburing-dev archive=libarchive-dev
           icu=libicu-dev libdw=libdw-dev scotch=libscotch-dev yaml=libyaml-cpp-dev)
if(OARLOCK_BUILD_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  list(APPEND needed Python=python3-dev)
endif()
set(missing "")
foreach(entry ${needed})
  string(REGEX MATCH "(.*)=(.*)" entry "${entry}")
  if(NOT ${CMAKE_MATCH_1}_FOUND)
    string(APPEND missing " ${CMAKE_MATCH_2}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "Oarlock needs system packages that are missing. Install them, or your "
                      "system's equivalents:\n  apt-get install${missing}")
endif()
