#include "cli/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cli/argument_parser.h"
#include "cli/command_suggestion.h"
#include "cli/command_table.h"
#include "cli/help/descriptions.h"
#include "cli/help/help_text.h"
#include "cli/psk_arguments.h"
#include "cli/redaction.h"
#include "commands/common/log/stdout.h"
#include "commands/common/net/psk_text.h"

namespace cli {
namespace {

using commands::CommandInfo;
using commands::CommandResult;
using commands::write_stdout;
using ConfigureResult = std::expected<std::optional<commands::ConfiguredCommand>, commands::UsageError>;

ConfigureResult parse_command_line(const CommandInfo& info, const Arguments& arguments) {
  const std::unique_ptr<commands::Command> command = info.create();
  if (const auto error = find_misplaced_psk(command->options(), arguments)) return std::unexpected(*error);
  const auto parsed = parse_arguments(command->options(), arguments);
  if (!parsed) return std::unexpected(parsed.error());
  if (parsed->is_help_requested) return std::nullopt;
  return command->parse_config(*parsed);
}

CommandResult make_usage_result(const CommandInfo& info, const commands::UsageError& error) {
  return CommandResult::make_usage_error(fmt::format("{} (see 'loopcat {} --help')", error.what(), info.name));
}

CommandResult run_command(const CommandInfo& info, const Arguments& arguments) {
  const ConfigureResult result = configure_command(info, arguments);
  if (!result) return make_usage_result(info, result.error());
  const std::optional<commands::ConfiguredCommand>& command = *result;
  if (!command) return write_stdout(format_command_help(info));
  commands::Runtime runtime(std::string(info.name), command->runtime);
  return runtime.run([&] {
    try {
      command->run(runtime);
    } catch (const commands::UsageError& error) {
      runtime.finish(make_usage_result(info, error));
    }
  });
}

bool is_help_argument(std::string_view argument) {
  return argument == "--help" || argument == "-h" || argument == "help";
}

}  // namespace

Arguments read_arguments(std::span<const char* const> argv) {
  Arguments arguments(std::from_range, argv | std::views::drop(1));
  // A script with CRLF line endings leaves a CR on the last argument of each line.
  if (!arguments.empty() && arguments.back().ends_with('\r') && !std::ranges::contains(arguments, "--")) {
    arguments.back().pop_back();
    if (arguments.back().empty()) arguments.pop_back();
  }
  const std::string_view program_path = argv.empty() ? "" : argv[0];
  if (program_path == "nc" || program_path.ends_with("/nc")) arguments.insert(arguments.begin(), "nc");
  return arguments;
}

ConfigureResult configure_command(const CommandInfo& command, const Arguments& arguments) {
  ConfigureResult result = parse_command_line(command, arguments);
  if (result) return result;
  const std::unique_ptr<commands::Command> parser = command.create();
  if (find_misplaced_psk(parser->options(), arguments)) return result;
  // A message may quote any fragment of an argument, so the error is reproduced from the redacted arguments. If they
  // are valid, the error is about a password itself, and such a message quotes nothing.
  ConfigureResult redacted_result = parse_command_line(command, redact_passwords(arguments));
  if (!redacted_result) result = std::move(redacted_result);
  if (!may_contain_psk(parser->options(), arguments)) return result;
  return std::unexpected(commands::UsageError(commands::redact_psks(result.error().what())));
}

CommandResult run_command_line(const Arguments& arguments) {
  if (std::ranges::all_of(arguments, is_help_argument)) return write_stdout(format_overview_help(get_commands()));
  const std::string& first = arguments[0];
  if (is_help_argument(first)) return run_command_line({arguments[1], "--help"});
  if (first == "--version" || first == "-V") return write_stdout(get_version_line() + "\n");
  if (const CommandInfo* command = find_command(first))
    return run_command(*command, {arguments.begin() + 1, arguments.end()});
  return CommandResult::make_usage_error(describe_missing_command(redact_passwords(arguments)));
}

}  // namespace cli
