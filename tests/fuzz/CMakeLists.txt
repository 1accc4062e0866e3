# One libFuzzer program for each file.
add_custom_target(fuzzers)
foreach(name IN ITEMS arguments cgroup frames handshakes lines stats values)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE cli commands test_support warnings)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_precompile_headers(fuzz_${name} REUSE_FROM standard_headers)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
