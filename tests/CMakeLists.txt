find_package(GTest REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

add_library(test_support STATIC support/fake_descriptor.cpp support/fake_kernel.cpp)
target_link_libraries(test_support PUBLIC reactor PRIVATE warnings)
target_precompile_headers(test_support REUSE_FROM standard_headers)

# Adds a CTest entry that runs one pytest file against the loopcat binary.
function(loopcat_add_pytest name file)
  add_test(NAME ${name} COMMAND ${PYTEST} -q -ra -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  # COST starts these before the unit tests, which are much shorter.
  set_tests_properties(${name} PROPERTIES COST 10
    ENVIRONMENT "LOOPCAT=$<TARGET_FILE:loopcat>;LOOPCAT_SANITIZE=${LOOPCAT_SANITIZE};PYTHONDONTWRITEBYTECODE=1"
    ENVIRONMENT_MODIFICATION "PATH=path_list_append:/usr/sbin;PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/tools")
endfunction()

if(LOOPCAT_PORTABLE)
  loopcat_add_pytest(portable.test_empty_root portable/test_empty_root.py)
endif()
add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(simulation)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz EXCLUDE_FROM_ALL)
endif()
