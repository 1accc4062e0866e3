#include "commands/common/options/option.h"

#include <fmt/core.h>

#include <algorithm>

namespace commands {

bool Option::has_name(std::string_view name) const { return std::ranges::contains(names, name); }

std::string Option::get_label() const {
  const bool has_short_and_long_name = names.size() > 1 && !names[0].starts_with("--");
  return has_short_and_long_name ? fmt::format("{}/{}", names[0], names[1]) : names[0];
}

UsageError Option::add_label(const UsageError& error) const {
  return UsageError(fmt::format("{}: {}", get_label(), error.what()));
}

}  // namespace commands
