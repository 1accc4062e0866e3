#include "cli/help/help_text.h"

#include <fmt/format.h>

#include <utility>

#include "cli/common/text.h"
#include "cli/help/descriptions.h"
#include "commands/common/text/strings.h"

namespace cli {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kCommandColumn = 14;
constexpr std::size_t kOptionColumn = 30;

// Returns `text`, wrapped and indented to `column`. It starts beside `term`, or below it if `term` is too long.
std::string format_row(const std::string& term, const std::string& text, std::size_t column) {
  const bool does_term_fit = term.empty() || term.size() + 2 <= column;
  std::string lines = does_term_fit ? "" : term + "\n";
  std::string margin = does_term_fit ? term : "";
  for (const std::string& line : commands::wrap_text(text, kHelpWidth - column)) {
    lines += fmt::format("{:{}}{}\n", std::exchange(margin, ""), column, line);
  }
  return lines;
}

// Aligns the long names, whether or not a short name precedes them.
std::string format_option_term(const commands::Option& option) {
  return fmt::format("  {}{}{}{}", option.names[0].starts_with("--") ? "    " : "", fmt::join(option.names, ", "),
                     option.is_flag() ? "" : " ", option.value_name);
}

std::string format_examples(const std::vector<commands::Example>& examples) {
  std::string text = examples.empty() ? "" : "\nExamples:";
  for (const commands::Example& example : examples) {
    text += "\n";
    for (const std::string& line : commands::wrap_text(example.description, kHelpWidth - 4))
      text += fmt::format("  # {}\n", line);
    text += fmt::format("  {}\n", replace_all(example.script, "\n", "\n  "));
  }
  return text;
}

}  // namespace

std::string format_overview_help(commands::CommandTable table) {
  std::string text = fmt::format(
      "{}\n\n"
      "Usage: loopcat COMMAND [OPTIONS] [OPERANDS]\n"
      "       loopcat --help | --version\n\n"
      "Commands:\n",
      get_program_summary());
  for (const commands::CommandInfo& info : table) {
    text += format_row(fmt::format("  {}", info.name), info.create()->get_help().summary, kCommandColumn);
  }
  text += "\n'loopcat COMMAND --help' lists a command's options. 'man loopcat' describes the common behavior.\n";
  return text + format_examples(get_overview_examples());
}

std::string format_command_help(const commands::CommandInfo& info) {
  const auto command = info.create();
  const commands::CommandHelp help = command->get_help();
  const commands::OptionSet& options = command->options();

  std::string text = help.summary + "\n\n";
  std::string_view heading = "Usage:";
  for (const std::string& usage : help.usages) {
    text += fmt::format("{:6} loopcat {} {}\n", std::exchange(heading, ""), info.name, usage);
  }
  if (!help.paragraphs.empty()) text += "\n" + format_row("", help.paragraphs.front(), 0);
  if (!options.operands().empty()) text += "\nOperands:\n";
  for (const commands::Operand& operand : options.operands()) {
    text += format_row("  " + operand.name, operand.help, kOptionColumn);
  }
  for (const commands::OptionSet::Group& group : options.get_groups()) {
    text += fmt::format("\n{}:\n", group.heading);
    for (const commands::Option* option : group.options) {
      text += format_row(format_option_term(*option), describe_option(*option), kOptionColumn);
    }
  }
  text += "\n";
  for (const std::string& note : describe_units(options)) text += note + "\n";
  text += fmt::format("'man loopcat-{}' has the full description.\n", info.name);
  return text + format_examples(help.examples);
}

}  // namespace cli
