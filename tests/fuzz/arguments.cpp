// The arguments of nc, up to parse_config(). No command is run.
#include "cli/argument_parser.h"
#include "cli/command_table.h"
#include "cli/redaction.h"
#include "commands/common/text/strings.h"
#include "tests/fuzz/fuzz.h"

void fuzz(std::string_view input) {
  // An argument ends at its first NUL.
  const cli::Arguments arguments = commands::split(input.substr(0, input.find('\0')), ' ');
  require(cli::redact_passwords(arguments).size() == arguments.size(), "redaction keeps every argument");

  const auto command = cli::find_command("nc")->create();
  const auto parsed = cli::parse_arguments(command->options(), arguments);
  if (!parsed) return require(*parsed.error().what() != '\0', "a parse error has a message");
  require(parsed->operands.size() <= arguments.size(), "each operand is one of the arguments");
  if (parsed->is_help_requested) return;
  const auto config = command->parse_config(*parsed);
  require(config || *config.error().what() != '\0', "a config error has a message");
}
