include(GoogleTest)

# Optimizing the test cases takes longer than running them.
add_compile_options(-O0)

add_library(unit_test_support OBJECT ../support/allocations.cpp)
target_link_libraries(unit_test_support PUBLIC test_support GTest::gtest_main warnings)
target_precompile_headers(unit_test_support PRIVATE ${STANDARD_HEADERS} <gtest/gtest.h>)

if(LOOPCAT_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # That runtime's operator new would collide with the one in allocations.cpp. malloc() is still instrumented.
  target_link_options(unit_test_support PUBLIC -fno-sanitize-link-c++-runtime)
endif()

# Adds the program LIBRARY_tests, and a CTest entry for each of its cases.
function(loopcat_add_unit_tests library)
  add_executable(${library}_tests ${ARGN})
  target_link_libraries(${library}_tests PRIVATE ${library} unit_test_support)
  target_precompile_headers(${library}_tests REUSE_FROM unit_test_support)
  target_compile_definitions(${library}_tests PRIVATE PROJECT_DIRECTORY="${PROJECT_SOURCE_DIR}")
  gtest_discover_tests(${library}_tests TEST_PREFIX unit.${library}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES)
endfunction()

add_subdirectory(reactor)
add_subdirectory(commands)
add_subdirectory(cli)
