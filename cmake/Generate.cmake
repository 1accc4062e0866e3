# The man pages and completions are checked in, so that installing runs nothing that was built.

add_executable(loopcat-generate EXCLUDE_FROM_ALL cli/generate.cpp)
target_link_libraries(loopcat-generate PRIVATE cli warnings)
target_precompile_headers(loopcat-generate REUSE_FROM standard_headers)

set(page_template ${PROJECT_SOURCE_DIR}/man/loopcat.1.in)
set(generated_directory ${PROJECT_BINARY_DIR}/generated)

add_custom_target(generate
  COMMAND loopcat-generate ${page_template} ${PROJECT_SOURCE_DIR}
  COMMENT "Writing man/ and completions/"
  VERBATIM)

add_custom_target(check-generated
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${generated_directory}
  COMMAND loopcat-generate ${page_template} ${generated_directory}
  COMMAND diff -ru --exclude=*.in ${PROJECT_SOURCE_DIR}/man ${generated_directory}/man
  COMMAND diff -ru ${PROJECT_SOURCE_DIR}/completions ${generated_directory}/completions
  COMMENT "Checking man/ and completions/; if they differ, build the target 'generate'"
  VERBATIM)
