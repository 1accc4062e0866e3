#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/common/options/config_parser.h"
#include "commands/common/options/option_set.h"

// The text that --help and the man pages share.
namespace cli {

std::string get_version_line();
std::string_view get_program_summary();
// Returns the examples of `loopcat --help` and loopcat(1).
std::vector<commands::Example> get_overview_examples();

// Returns the option's help, followed by its choices, its default and whether it may be repeated.
std::string describe_option(const commands::Option& option);
// Returns a sentence such as "TIME is seconds..." for each kind of value with units that `options` has.
std::vector<std::string> describe_units(const commands::OptionSet& options);

}  // namespace cli
