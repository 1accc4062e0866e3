// The only file that includes CLI11, whose headers are slow to compile.
#include "cli/argument_parser.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <utility>

#include "cli/suggestion.h"

namespace cli {
namespace {

using commands::Option;
using commands::OptionSet;
using commands::ParsedArguments;
using commands::UsageError;

constexpr std::string_view kSeparator = "--";

// CLI::App::add_option() compares the new names with those of every existing option, which adds over 100 us to the
// start of `connect`. This class skips the comparison; a unit test checks that the names are unique.
class App : public CLI::App {
 public:
  CLI::Option* add_unique_option(std::string names, CLI::callback_t callback) {
    std::vector<CLI::Option_p> options = std::exchange(options_, {});
    CLI::Option* option = add_option(std::move(names), std::move(callback));
    options.push_back(std::move(options_.back()));
    options_ = std::move(options);
    return option;
  }
};

// Parses the arguments before "--" with CLI11, which calls on_option() for each option as it reads it.
class OptionReader {
 public:
  OptionReader(const OptionSet& options, Arguments arguments) : options_(options), arguments_(std::move(arguments)) {
    // An option that lacks its value at the end of the line takes this sentinel, so on_option() can name the option.
    arguments_.emplace_back(kSeparator);
    unread_arguments_.assign(arguments_.rbegin(), arguments_.rend());
    app_.set_help_flag();
    app_.allow_extras();
    for (std::size_t index = 0; index < options.options().size(); ++index) define_option(index);
  }

  // Throws UsageError.
  ParsedArguments read_arguments() {
    try {
      app_.parse(unread_arguments_);
    } catch (const CLI::Error& error) {
      throw UsageError(error.what());
    }
    result_.operands = app_.remaining();
    result_.operands.pop_back();  // The sentinel.
    if (!result_.is_help_requested) check_unknown_options();
    return std::move(result_);
  }

 private:
  void define_option(std::size_t index) {
    const Option& option = options_.options()[index];
    CLI::callback_t callback = [this, index](const CLI::results_t& values) {
      on_option(index, values.back());
      return true;
    };
    app_.add_unique_option(fmt::to_string(fmt::join(option.names, ",")), std::move(callback))
        ->expected(option.is_flag() ? 0 : 1)
        ->trigger_on_parse();
  }

  void on_option(std::size_t option_index, std::string value) {
    const Option& option = options_.options()[option_index];
    const std::size_t last_read_index = arguments_.size() - unread_arguments_.size() - 1;
    const bool is_value_separate = !option.is_flag() && arguments_[last_read_index] == value;
    const std::string& argument = arguments_[last_read_index - (is_value_separate ? 1 : 0)];

    // CLI11 reads the rest of a cluster such as -v-quiet as the long option --quiet.
    if (!argument.starts_with("--") && (option.names[0].size() != 2 || !argument.contains(option.names[0][1]))) {
      invalid_cluster_ = argument.substr(0, argument.find('='));
      return;
    }
    if (option.is_flag()) {
      // CLI11 passes "true", unless the argument is --NAME=VALUE.
      if (std::exchange(value, "") != "true") throw UsageError(option.get_label() + " takes no value");
    } else if (is_value_separate) {
      value = check_separate_value(option, argument, std::move(value));
    }
    if (option_index == OptionSet::kHelpOptionIndex) result_.is_help_requested = true;
    result_.option_values.push_back({option_index, std::move(value)});
  }

  // CLI11 takes the next argument as the value whatever it is, even after "--NAME=". If a script's variable is empty,
  // the following option or operand must not disappear into this option. Returns the actual value.
  std::string check_separate_value(const Option& option, const std::string& argument, std::string value) {
    if (argument.starts_with("--") && argument.ends_with('=')) {
      unread_arguments_.push_back(std::move(value));
      return "";
    }
    if (value == kSeparator) throw UsageError(option.get_label() + " needs a value");
    if (option.has_name(argument) && options_.find_option(value) != nullptr) {
      throw UsageError(fmt::format("{} needs a value, but the option {} follows it", option.get_label(), value));
    }
    return value;
  }

  void check_unknown_options() const {
    if (!invalid_cluster_.empty()) throw UsageError("unknown option " + invalid_cluster_);
    const auto unknown = std::ranges::find_if(result_.operands, is_option);
    if (unknown != result_.operands.end()) throw make_unknown_option_error(*unknown);
  }

  // `unparsed` is the part of an argument that CLI11 did not recognize: all of it, or the rest of a cluster.
  UsageError make_unknown_option_error(const std::string& unparsed) const {
    Arguments long_names;
    for (const Option& option : options_.options()) {
      std::ranges::copy_if(option.names, std::back_inserter(long_names),
                           [](const auto& name) { return name.starts_with("--"); });
    }
    if (unparsed.starts_with("--")) {
      const std::string name = unparsed.substr(0, unparsed.find('='));
      return UsageError(fmt::format("unknown option {}{}", name, format_suggestion(name, long_names)));
    }
    for (const std::string& argument : arguments_) {
      if (argument.ends_with(unparsed.substr(1)) && std::ranges::contains(long_names, "-" + argument)) {
        return UsageError(fmt::format("unknown option {0}; did you mean -{0}?", argument));
      }
    }
    // Cutting after one byte would split a UTF-8 sequence.
    const bool is_ascii = static_cast<unsigned char>(unparsed[1]) < 0x80;
    return UsageError("unknown option " + (is_ascii ? unparsed.substr(0, 2) : unparsed));
  }

  const OptionSet& options_;
  Arguments arguments_;
  // In reverse order. CLI11 pops each argument from the back as it reads it.
  Arguments unread_arguments_;
  ParsedArguments result_;
  std::string invalid_cluster_;
  App app_;
};

}  // namespace

std::expected<ParsedArguments, UsageError> parse_arguments(const OptionSet& options, const Arguments& arguments) {
  const auto separator = std::ranges::find(arguments, kSeparator);
  try {
    ParsedArguments parsed = OptionReader(options, {arguments.begin(), separator}).read_arguments();
    if (separator != arguments.end()) {
      parsed.separator_index = parsed.operands.size();
      parsed.operands.insert(parsed.operands.end(), separator + 1, arguments.end());
    }
    return parsed;
  } catch (const UsageError& error) {
    return std::unexpected(error);
  }
}

}  // namespace cli
