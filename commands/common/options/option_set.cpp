#include "commands/common/options/option_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "commands/common/text/format.h"
#include "commands/common/text/strings.h"

namespace commands {
namespace {

RepeatPolicy get_default_repeat_policy(ValueKind kind) {
  using enum ValueKind;
  const bool is_text = kind == text || kind == file || kind == host || kind == choice;
  return is_text ? RepeatPolicy::reject : RepeatPolicy::replace;
}

CompletionHint get_default_completion_hint(ValueKind kind) {
  switch (kind) {
    case ValueKind::file: return CompletionHint::files;
    case ValueKind::host: return CompletionHint::hosts;
    case ValueKind::choice: return CompletionHint::choices;
    default: return CompletionHint::none;
  }
}

void check_repeat_policy(const Option& option) {
  for (const std::string& value : option.values) {
    // A [HOST:]PORT is replaceable only if it is a bare port.
    const bool has_host = option.kind == ValueKind::host_and_port && value.contains(':');
    if ((option.repeat_policy == RepeatPolicy::reject || has_host) && value != option.values.back()) {
      // The message omits the values, which may contain a password.
      throw UsageError(fmt::format("takes one value, but was given {}", option.values.size()));
    }
  }
}

std::string join_labels(const OptionSet::Handles& options, std::string_view separator) {
  std::vector<std::string> labels;
  for (const OptionHandle option : options) {
    if (option) labels.push_back(option.get_label());
  }
  return fmt::to_string(fmt::join(labels, separator));
}

}  // namespace

void check_operand_count(const Operands& operands, std::size_t max_count) {
  if (operands.size() <= max_count) return;
  throw UsageError(fmt::format("too many operands at '{}'; expected at most {}", operands[max_count], max_count));
}

OptionSet::OptionSet() {
  begin_group(kGeneralGroup);
  add_flag("-h,--help", "Print this help");
  begin_group("Options");
}

OptionHandle OptionSet::add_option(std::string_view names, ValueKind kind, std::string value_name, std::string help,
                                   Option::StoreFunction store) {
  assert(value_name.empty() == (kind == ValueKind::flag));
  return OptionHandle(options_.emplace_back(Option{.names = split(names, ','),
                                                   .kind = kind,
                                                   .value_name = std::move(value_name),
                                                   .help = std::move(help),
                                                   .group = current_group_,
                                                   .repeat_policy = get_default_repeat_policy(kind),
                                                   .completion_hint = get_default_completion_hint(kind),
                                                   .store = std::move(store)}));
}

OptionHandle OptionSet::add_flag(std::string_view names, std::string help) {
  return add_option(names, ValueKind::flag, "", std::move(help));
}

OptionHandle OptionSet::add_flag(std::string_view names, bool& target, std::string help) {
  return add_option(names, ValueKind::flag, "", std::move(help),
                    [&target](const std::string& /*value*/) { target = true; });
}

OptionHandle OptionSet::add_text(std::string_view names, std::string value_name, std::string& target,
                                 std::string help) {
  return add_option(names, ValueKind::text, std::move(value_name), std::move(help),
                    [&target](const std::string& value) { target = parse_text(value); });
}

OptionHandle OptionSet::add_file(std::string_view names, std::string& target, std::string help) {
  return add_option(names, ValueKind::file, "FILE", std::move(help),
                    [&target](const std::string& value) { target = parse_text(value); });
}

OptionHandle OptionSet::add_host(std::string_view names, std::string value_name, std::string& target,
                                 std::string help) {
  return add_option(names, ValueKind::host, std::move(value_name), std::move(help),
                    [&target](const std::string& value) { target = parse_host(value); });
}

OptionHandle OptionSet::add_choice(std::string_view names, std::string value_name, std::string& target,
                                   std::vector<std::string> choices, std::string help) {
  const OptionHandle option =
      add_option(names, ValueKind::choice, std::move(value_name), std::move(help),
                 [&target, choices](const std::string& value) { target = parse_choice(value, choices); });
  option.set_default_text(target);
  options_.back().choices = std::move(choices);
  return option;
}

OptionHandle OptionSet::add_time(std::string_view names, reactor::Duration& target, std::string help) {
  const OptionHandle option = add_option(names, ValueKind::time, "TIME", std::move(help),
                                         [&target](const std::string& value) { target = parse_time(value); });
  if (target != reactor::Duration::zero()) option.set_default_text(format_duration(target));
  return option;
}

OptionHandle OptionSet::add_time(std::string_view names, std::optional<reactor::Duration>& target, std::string help) {
  return add_option(names, ValueKind::time, "TIME", std::move(help),
                    [&target](const std::string& value) { target = parse_time(value); });
}

OptionHandle OptionSet::add_size(std::string_view names, std::size_t& target, std::size_t max_bytes, std::string help) {
  const auto store = [&target, max_bytes](const std::string& value) {
    target = parse_size(value);
    if (target == 0 || target > max_bytes) {
      throw UsageError(fmt::format("size '{}' is out of range; expected 1 to {} bytes", value, max_bytes));
    }
  };
  const OptionHandle option = add_option(names, ValueKind::size, "SIZE", std::move(help), store);
  if (target != 0) option.set_default_text(std::to_string(target));
  return option;
}

void OptionSet::add_conflict(Handles options, OptionHandle with, Handles unless) {
  rules_.push_back({std::move(options), {with}, std::move(unless)});
}

void OptionSet::add_conflict_with_all(Handles options, Handles combination, Handles unless) {
  assert(combination.size() > 1);
  rules_.push_back({std::move(options), std::move(combination), std::move(unless)});
}

void OptionSet::add_requirement(Handles options, Handles any_of) {
  assert(!any_of.empty());
  rules_.push_back({std::move(options), {}, std::move(any_of)});
}

void OptionSet::store_values(const ParsedArguments& arguments) {
  for (const auto& [option_index, value] : arguments.option_values) options_.at(option_index).values.push_back(value);
  for (const Option& option : options_) {
    try {
      if (option.store) std::ranges::for_each(option.values, std::cref(option.store));
      check_repeat_policy(option);
    } catch (const UsageError& error) {
      throw option.add_label(error);
    }
  }
  std::ranges::for_each(rules_, check_rule);
}

void OptionSet::check_rule(const Rule& rule) {
  const auto option = std::ranges::find_if(rule.options, &OptionHandle::is_set);
  if (option == rule.options.end() || !std::ranges::all_of(rule.with, &OptionHandle::is_set) ||
      std::ranges::any_of(rule.unless, &OptionHandle::is_set)) {
    return;
  }
  const std::string label = option->get_label();
  const std::string alternatives = join_labels(rule.unless, " or ");
  if (rule.with.empty()) throw UsageError(fmt::format("{} requires {}", label, alternatives));
  throw UsageError(fmt::format("{} cannot be used with {}{}", label, join_labels(rule.with, " and "),
                               alternatives.empty() ? "" : fmt::format(" unless {} is given", alternatives)));
}

const Option* OptionSet::find_option(std::string_view name) const {
  const auto option = std::ranges::find_if(options_, [name](const Option& row) { return row.has_name(name); });
  return option == options_.end() ? nullptr : &*option;
}

std::vector<OptionSet::Group> OptionSet::get_groups() const {
  std::vector<Group> groups;
  for (const Option& option : options_) {
    auto group = std::ranges::find(groups, option.group, &Group::heading);
    if (group == groups.end()) group = groups.insert(group, {option.group, {}});
    group->options.push_back(&option);
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    const auto shared = std::ranges::find(kSharedGroups, group.heading);
    return shared == kSharedGroups.end() ? -1 : shared - kSharedGroups.begin();
  });
  return groups;
}

}  // namespace commands
