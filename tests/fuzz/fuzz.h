#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

// Each target defines this. It catches only the exceptions that the parser's callers expect; any other is a finding.
void fuzz(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a single translation unit.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  fuzz({data, size});
  return 0;
}

inline void require(bool condition, const char* property) {
  if (condition) return;
  std::fprintf(stderr, "property violated: %s\n", property);
  std::abort();
}
