// Fuzzes the cgroup parser. The input before the first NUL is /proc/self/cgroup, and the rest is every other file.
#include <algorithm>
#include <string>

#include "reactor/process/cpu_quota.h"
#include "tests/fuzz/fuzz.h"

void fuzz(std::string_view input) {
  const std::size_t separator_index = std::min(input.find('\0'), input.size());
  const auto quota = reactor::get_cpu_quota([&](const std::string& path) {
    return std::string(path == "/proc/self/cgroup" ? input.substr(0, separator_index)
                                                   : input.substr(std::min(separator_index + 1, input.size())));
  });
  require(quota != 0U, "a quota is at least one core");
}
