#include "cli/help/descriptions.h"

#include <fmt/format.h>

#include <algorithm>

namespace cli {

std::string get_version_line() { return "loopcat " LOOPCAT_VERSION; }

std::string_view get_program_summary() { return LOOPCAT_DESCRIPTION; }

std::vector<commands::Example> get_overview_examples() {
  return {{"Copy a file; run the first line on the receiving machine",
           "loopcat listen 7000 > copy.tar &\n"
           "loopcat connect localhost 7000 < backup.tar"},
          {"List the open ports", "loopcat connect -zv example.org 22,80,443"},
          {"Start an echo server, and test it",
           "loopcat serve-echo localhost 7001 &\n"
           "echo hello | loopcat connect localhost 7001"}};
}

std::string describe_option(const commands::Option& option) {
  std::vector<std::string> notes;
  if (!option.choices.empty()) notes.push_back(fmt::format("one of: {}", fmt::join(option.choices, ", ")));
  if (!option.default_text.empty()) notes.push_back("default: " + option.default_text);
  if (option.repeat_policy == commands::RepeatPolicy::append) notes.emplace_back("may be repeated");
  return notes.empty() ? option.help : fmt::format("{} ({})", option.help, fmt::join(notes, "; "));
}

std::vector<std::string> describe_units(const commands::OptionSet& options) {
  using commands::ValueKind;
  const auto has_kind = [&options](ValueKind kind) {
    return std::ranges::contains(options.options(), kind, &commands::Option::kind);
  };
  std::vector<std::string> notes;
  if (has_kind(ValueKind::time))
    notes.emplace_back("TIME is seconds, as in 1.5, or has a unit, as in 50us, 250ms, 2m or 1h.");
  if (has_kind(ValueKind::size))
    notes.emplace_back("SIZE is bytes, or has the unit k, M or G, which are powers of 1024.");
  return notes;
}

}  // namespace cli
