#include "reactor/process/cpu_quota.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <string_view>
#include <thread>

namespace reactor {
namespace {

// Parses "QUOTA PERIOD", in microseconds, into a core count. An unlimited quota, "max" in v2 and "-1" in v1, returns
// null.
std::optional<std::size_t> parse_quota(std::string_view text) {
  std::size_t quota = 0;
  std::size_t period = 0;
  const std::string_view period_text = text.substr(text.find(' ') + 1);
  std::from_chars(text.begin(), text.end(), quota);
  std::from_chars(period_text.begin(), period_text.end(), period);
  if (quota == 0 || period == 0 || !text.contains(' ')) return std::nullopt;
  return (quota - 1) / period + 1;
}

}  // namespace

std::optional<std::size_t> get_cpu_quota(const FileReader& read_text) {
  std::optional<std::size_t> min_core_count;
  const std::string memberships = read_text("/proc/self/cgroup");
  for (const auto range : std::views::split(memberships, '\n')) {
    // ID:CONTROLLERS:PATH, with no controllers in v2.
    std::string_view line(range);
    line.remove_prefix(line.find(':') + 1);
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string controllers(line.substr(0, colon));
    if (!controllers.empty() && !("," + controllers + ",").contains(",cpu,")) continue;
    // In a container the mount may start below the root, so that only a prefix of the path exists.
    for (std::string path = std::string(line.substr(colon + 1)) + "/"; path.contains('/');) {
      path.resize(path.rfind('/'));
      const std::string v1_prefix = "/sys/fs/cgroup/cpu" + path + "/cpu.cfs_";
      const auto core_count = parse_quota(controllers.empty() ? read_text("/sys/fs/cgroup" + path + "/cpu.max")
                                                              : read_text(v1_prefix + "quota_us") + " " +
                                                                    read_text(v1_prefix + "period_us"));
      if (core_count) min_core_count = std::min(*core_count, min_core_count.value_or(*core_count));
    }
  }
  return min_core_count;
}

std::size_t get_usable_core_count() {
  cpu_set_t affinity;
  const bool has_affinity = sched_getaffinity(0, sizeof affinity, &affinity) == 0;
  const std::size_t count =
      has_affinity ? static_cast<std::size_t>(CPU_COUNT(&affinity)) : std::thread::hardware_concurrency();
  return std::min(count, get_cpu_quota().value_or(count));
}

}  // namespace reactor
