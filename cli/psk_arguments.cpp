#include "cli/psk_arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/common/net/psk_text.h"

namespace cli {

std::optional<commands::UsageError> find_misplaced_psk(const commands::OptionSet& options, const Arguments& arguments) {
  const auto end = std::ranges::find(arguments, "--");
  for (auto argument = arguments.begin(); argument != end; ++argument) {
    const std::string name = argument->substr(0, argument->find('='));
    const std::string file_option = name + "-file";
    if (!name.ends_with("-psk") || !options.find_option(file_option)) continue;
    if (name != *argument || (argument + 1 != end && commands::is_probable_psk(argument[1]))) {
      return commands::UsageError(fmt::format("a key cannot follow {}, because other users can see a command line; {}",
                                              name, commands::describe_psk_sources(file_option)));
    }
  }
  return std::nullopt;
}

bool may_contain_psk(const commands::OptionSet& options, const Arguments& arguments) {
  const bool is_psk_only = options.find_option("--psk-file") && !options.find_option("--psk");
  return is_psk_only || std::ranges::any_of(arguments, [](const std::string& argument) {
           return argument.starts_with('-') && argument.contains("-psk");
         });
}

}  // namespace cli
