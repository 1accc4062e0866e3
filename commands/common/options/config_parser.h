#pragma once

#include <expected>
#include <string>
#include <vector>

#include "commands/common/options/option_set.h"
#include "commands/common/options/usage_error.h"

namespace commands {

struct Example {
  std::string description;
  // Shell commands, separated by newlines.
  std::string script;
};

// The text of a command's help and man page, apart from its options and operands.
struct CommandHelp {
  std::string summary;
  // Each follows "loopcat COMMAND".
  std::vector<std::string> usages;
  // --help prints the first, and the man page all of them.
  std::vector<std::string> paragraphs;
  std::vector<Example> examples;
};

// Turns one command line into a command's config, without starting anything. A subclass adds its options to `options_`
// in its constructor.
template <class Config>
class ConfigParser {
 public:
  virtual ~ConfigParser() = default;

  virtual CommandHelp get_help() const = 0;
  const OptionSet& options() const { return options_; }

  // Call it once.
  std::expected<Config, UsageError> parse_config(const ParsedArguments& arguments) {
    try {
      options_.store_values(arguments);
      return build_config(arguments);
    } catch (const UsageError& error) {
      return std::unexpected(error);
    }
  }

 protected:
  OptionSet options_;

 private:
  // Parses the operands and derives the remaining fields, after the options have been stored. Throws UsageError.
  virtual Config build_config(const ParsedArguments& arguments) = 0;
};

}  // namespace commands
