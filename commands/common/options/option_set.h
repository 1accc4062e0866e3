#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/options/option.h"
#include "commands/common/options/option_groups.h"
#include "commands/common/options/values.h"
#include "reactor/base/clock.h"
#include "reactor/base/non_copyable.h"

namespace commands {

using Operands = std::vector<std::string>;

// Throws UsageError if there are more than `max_count` operands.
void check_operand_count(const Operands& operands, std::size_t max_count);

// A command line that has been split into options and operands, but not validated.
struct ParsedArguments {
  struct OptionValue {
    // An index into OptionSet::options().
    std::size_t option_index;
    std::string value;
  };

  std::vector<OptionValue> option_values;
  Operands operands;
  // If there was a "--", the index in `operands` of the first operand after it.
  std::optional<std::size_t> separator_index;
  bool is_help_requested = false;
};

// The table of one command's options and operands, and of the conflicts and requirements between the options.
//
// `names` is a list such as "-w,--timeout". `target` receives the value, and must outlive the table. The value that it
// has when the option is added is the default that the help shows.
class OptionSet : reactor::NonCopyable {
 public:
  using Handles = std::vector<OptionHandle>;

  struct Group {
    std::string_view heading;
    std::vector<const Option*> options;
  };

  // Every table starts with -h/--help.
  static constexpr std::size_t kHelpOptionIndex = 0;
  OptionSet();

  // Sets the heading of the options that are added next. The string must outlive the table.
  void begin_group(std::string_view heading) { current_group_ = heading; }

  // Without `store`, the command reads the value through the handle.
  OptionHandle add_option(std::string_view names, ValueKind kind, std::string value_name, std::string help,
                          Option::StoreFunction store = nullptr);
  OptionHandle add_flag(std::string_view names, std::string help);
  OptionHandle add_flag(std::string_view names, bool& target, std::string help);
  OptionHandle add_text(std::string_view names, std::string value_name, std::string& target, std::string help);
  OptionHandle add_file(std::string_view names, std::string& target, std::string help);
  OptionHandle add_host(std::string_view names, std::string value_name, std::string& target, std::string help);
  OptionHandle add_choice(std::string_view names, std::string value_name, std::string& target,
                          std::vector<std::string> choices, std::string help);
  OptionHandle add_time(std::string_view names, reactor::Duration& target, std::string help);
  OptionHandle add_time(std::string_view names, std::optional<reactor::Duration>& target, std::string help);
  OptionHandle add_size(std::string_view names, std::size_t& target, std::size_t max_bytes, std::string help);

  template <std::integral T>
  OptionHandle add_number(std::string_view names, T& target, std::uint64_t min, std::uint64_t max, std::string help) {
    const auto store = [&target, min, max](const std::string& value) {
      target = static_cast<T>(parse_number(value, min, max));
    };
    const OptionHandle option = add_option(names, ValueKind::number, "N", std::move(help), store);
    if (target != 0) option.set_default_text(std::to_string(target));
    return option;
  }

  void add_operand(Operand operand) { operands_.push_back(std::move(operand)); }

  // Each of `options` is an error if `with` is set, and none of `unless` is.
  void add_conflict(Handles options, OptionHandle with, Handles unless = {});
  // Each of `options` is an error only if all of `combination` are set, and none of `unless` is.
  void add_conflict_with_all(Handles options, Handles combination, Handles unless = {});
  // Each of `options` is an error unless one of `any_of` is set.
  void add_requirement(Handles options, Handles any_of);

  // Stores the values in their targets, and checks the repeat policies, conflicts and requirements. Call it once.
  // Throws UsageError.
  void store_values(const ParsedArguments& arguments);

  const std::deque<Option>& options() const { return options_; }
  const std::vector<Operand>& operands() const { return operands_; }
  // Returns null if no option has this name.
  const Option* find_option(std::string_view name) const;
  // Returns the options by heading, in the order of the help.
  std::vector<Group> get_groups() const;

 private:
  // A requirement is a rule whose `with` is empty.
  struct Rule {
    Handles options;
    Handles with;
    Handles unless;
  };

  static void check_rule(const Rule& rule);

  std::string_view current_group_;
  // A deque, because handles point to its elements.
  std::deque<Option> options_;
  std::vector<Operand> operands_;
  std::vector<Rule> rules_;
};

}  // namespace commands
