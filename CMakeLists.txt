cmake_minimum_required(VERSION 4.4)
project(loopcat VERSION 0.1.0 DESCRIPTION "netcat that loses nothing, with echo, discard and chat servers" LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is GCC ${CMAKE_CXX_COMPILER_VERSION}; expected 16 or later. "
    "Set CXX to another compiler, and configure with --fresh")
endif()

option(LOOPCAT_PORTABLE "Link a static, position-independent binary" OFF)
option(LOOPCAT_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests, which need GoogleTest and pytest" OFF)
set(LOOPCAT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and a file that is scanned for them cannot join a unity build.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(reactor)
add_subdirectory(commands)
add_subdirectory(cli)

add_executable(loopcat cli/main.cpp)
target_link_libraries(loopcat PRIVATE cli warnings)
target_precompile_headers(loopcat REUSE_FROM standard_headers)

if(LOOPCAT_PORTABLE)
  include(cmake/Portable.cmake)
endif()
include(cmake/Generate.cmake)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
