#include "cli/completion/value_hints.h"

#include <fmt/format.h>

namespace cli {
namespace {

using commands::CompletionHint;

std::string format_hint_list(CompletionHint hint, const std::vector<std::string>& choices) {
  switch (hint) {
    case CompletionHint::files: return "@files";
    case CompletionHint::hosts: return "@hosts";
    case CompletionHint::hosts_or_paths: return "@paths @hosts";
    case CompletionHint::services: return "@services";
    case CompletionHint::processes: return "@processes";
    case CompletionHint::choices: return fmt::to_string(fmt::join(choices, " "));
    case CompletionHint::none: break;
  }
  return "";
}

}  // namespace

std::string format_hints(const commands::Option& option) {
  return format_hint_list(option.completion_hint, option.choices);
}

OperandHints::OperandHints(const commands::OptionSet& options) {
  using Arity = commands::Operand::Arity;
  bool is_previous_optional = false;
  for (const commands::Operand& operand : options.operands()) {
    if (operand.arity == Arity::command_line) {
      has_command_line = true;
      continue;
    }
    const std::string hints = format_hint_list(operand.completion_hint, operand.choices);
    // This operand takes the previous position if the previous operand is omitted.
    if (is_previous_optional) positions.back().hints += " " + hints;
    positions.push_back({operand.name, hints});
    is_previous_optional = operand.arity == Arity::optional;
    is_last_repeated = operand.arity == Arity::repeated;
  }
}

}  // namespace cli
