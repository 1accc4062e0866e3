#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reactor/base/read_file.h"

namespace reactor {

// Returns the contents of a file, or an empty string if it cannot be read.
using FileReader = std::function<std::string(const std::string& path)>;

// The smallest CPU quota of this process's cgroup (v1 or v2) and its ancestors, in cores, rounded up. Null if none.
std::optional<std::size_t> get_cpu_quota(const FileReader& read_text = read_file);
// The number of cores in this process's affinity mask, or its CPU quota if that is smaller.
std::size_t get_usable_core_count();

}  // namespace reactor
