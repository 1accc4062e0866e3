#include "cli/command_suggestion.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/command_table.h"
#include "cli/suggestion.h"
#include "commands/common/text/strings.h"

namespace cli {
namespace {

bool looks_like_address(std::string_view argument) {
  return !is_option(argument) && argument.find_first_of("0123456789.:/@") != std::string::npos;
}

// Removes one of nc's options from a cluster such as -lvp, and the cluster if it becomes empty. An attached value
// becomes a separate argument. Returns whether the option was found.
bool remove_short_option(Arguments& arguments, char letter) {
  constexpr std::string_view kFlagsWithoutValue = "46bCdklNnUuvz";
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (!is_option(*argument)) continue;
    const std::size_t index = argument->find(letter);
    // The text after the first option that takes a value is that value.
    if (index == std::string::npos || index > argument->find_first_not_of(kFlagsWithoutValue, 1)) continue;
    const bool has_value = !kFlagsWithoutValue.contains(letter);
    const std::string value = has_value ? argument->substr(index + 1) : "";
    argument->erase(index, 1 + value.size());
    argument = *argument == "-" ? arguments.erase(argument) : argument + 1;
    if (!value.empty()) arguments.insert(argument, value);
    return true;
  }
  return false;
}

std::string format_suggested_line(std::string_view command, const Arguments& arguments) {
  std::string line = fmt::format("a command must come first; did you mean: loopcat {}", command);
  for (const std::string& argument : arguments) line += " " + commands::quote_for_shell(argument);
  return line;
}

Arguments get_command_names() {
  Arguments names;
  for (const commands::CommandInfo& info : get_commands()) names.emplace_back(info.name);
  return names;
}

}  // namespace

std::string describe_missing_command(const Arguments& arguments) {
  const std::string& first = arguments.front();
  Arguments rest = arguments;
  const std::string suggestion =
      format_suggestion(first, is_option(first) ? Arguments{"--help", "--version"} : get_command_names());
  if (suggestion.empty()) {
    if (const auto misplaced = std::ranges::find_if(rest, find_command); is_option(first) && misplaced != rest.end()) {
      const std::string command = std::move(*misplaced);
      rest.erase(misplaced);
      return format_suggested_line(command, rest);
    }
    if (std::erase(rest, "--listen") > 0 || remove_short_option(rest, 'l')) {
      remove_short_option(rest, 'p');
      return format_suggested_line("listen", rest);
    }
    if (std::ranges::any_of(arguments, looks_like_address) || first == "localhost")
      return format_suggested_line("connect", rest);
  }
  return fmt::format("unknown {} '{}'{} (see 'loopcat --help')", is_option(first) ? "option" : "command", first,
                     suggestion);
}

}  // namespace cli
