#pragma once

#include <string>
#include <vector>

#include "commands/common/options/option_set.h"

// All the scripts describe the completions of a value as hints, separated by spaces. The shell expands "@files",
// "@hosts", "@services", "@processes" and "@paths" (files, if -U is on the line). Any other hint is a literal value.
namespace cli {

std::string format_hints(const commands::Option& option);

// The hints for each operand position of a command.
struct OperandHints {
  struct Position {
    std::string name;
    std::string hints;
  };

  explicit OperandHints(const commands::OptionSet& options);

  std::vector<Position> positions;
  bool is_last_repeated = false;
  // The arguments after "--" are another program's command line.
  bool has_command_line = false;
};

}  // namespace cli
