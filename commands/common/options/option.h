#pragma once

#include <cassert>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commands/common/options/usage_error.h"

namespace commands {

// The type of an option's value. It selects the default RepeatPolicy and CompletionHint.
enum class ValueKind { flag, text, file, host, choice, number, time, size, port, host_and_port };

// What happens when an option is repeated with a different value.
enum class RepeatPolicy {
  // The last value wins, so that a number in a shell alias can be overridden.
  replace,
  // A usage error, because silently dropping a file name or a text would lose data.
  reject,
  // Every value is used.
  append,
};

// What shell completion offers for a value.
enum class CompletionHint { none, choices, files, hosts, hosts_or_paths, services, processes };

// One row of an OptionSet, from which the parser, the help, the man page and the completions are generated.
struct Option {
  // Parses one value into the command's config, or throws UsageError.
  using StoreFunction = std::function<void(const std::string& value)>;

  bool is_flag() const { return kind == ValueKind::flag; }
  bool has_name(std::string_view name) const;
  // The name in messages, such as "-w/--timeout".
  std::string get_label() const;
  // Returns `error` with the label as a prefix.
  UsageError add_label(const UsageError& error) const;

  // Such as "-w" and "--timeout". A short name comes first.
  std::vector<std::string> names;
  ValueKind kind = ValueKind::flag;
  // Such as "TIME". Empty for a flag.
  std::string value_name;
  std::string help;
  std::string_view group;
  std::string default_text;
  std::vector<std::string> choices;
  RepeatPolicy repeat_policy = RepeatPolicy::reject;
  CompletionHint completion_hint = CompletionHint::none;
  // May be null.
  StoreFunction store;
  // One entry for each occurrence on the command line; an empty string for a flag.
  std::vector<std::string> values;
};

// Refers to an Option in an OptionSet. A null handle is an option that the command does not have, and is never set.
class OptionHandle {
 public:
  OptionHandle() = default;
  explicit OptionHandle(Option& option) : option_(&option) {}

  explicit operator bool() const { return option_ != nullptr; }
  bool is_set() const { return option_ != nullptr && !option_->values.empty(); }
  std::string get_label() const { return option().get_label(); }

  // The last value on the command line.
  const std::string& value() const {
    assert(is_set());
    return option().values.back();
  }

  // Returns `parse(value())`, and adds the option's label to a UsageError.
  auto parse_value(auto parse) const {
    try {
      return parse(value());
    } catch (const UsageError& error) {
      throw option().add_label(error);
    }
  }

  // Replaces the help of a shared option with one that describes it in this command.
  void set_help(std::string help) const { option().help = std::move(help); }
  void set_default_text(std::string text) const { option().default_text = std::move(text); }
  void set_repeat_policy(RepeatPolicy policy) const { option().repeat_policy = policy; }

 private:
  Option& option() const {
    assert(option_ != nullptr);
    return *option_;
  }

  Option* option_ = nullptr;
};

// A positional argument, as the help and the completions describe it. Each command parses its own operands.
struct Operand {
  // `command_line` is a program and its arguments, after "--".
  enum class Arity { required, optional, repeated, command_line };

  std::string name;
  std::string help;
  CompletionHint completion_hint = CompletionHint::none;
  Arity arity = Arity::required;
  std::vector<std::string> choices = {};
};

}  // namespace commands
