#include "cli/completion_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/command_table.h"
#include "commands/common/log/stdout.h"
#include "commands/common/text/strings.h"

namespace cli {
namespace {

std::vector<std::string> get_shell_names() {
  return kShells | std::views::transform([](const Shell& shell) { return std::string(shell.name); }) |
         std::ranges::to<std::vector>();
}

}  // namespace

commands::CommandHelp CompletionParser::get_help() const {
  return {"Print the completion script for a shell",
          {"SHELL"},
          {"The script completes commands, each command's options and their choices, files, host and service names, "
           "and for stats the ids of running loopcat processes. Installing loopcat puts these scripts where the shells "
           "find them, so you need this command only if you copied the binary alone."},
          {{"Enable completion in this bash, or from ~/.bashrc", "source <(loopcat completion bash)"},
           {"Enable completion in this zsh, or from ~/.zshrc after compinit", "source <(loopcat completion zsh)"},
           {"Enable completion in every fish", "loopcat completion fish > ~/.config/fish/completions/loopcat.fish"}}};
}

CompletionParser::CompletionParser() {
  options_.add_operand({.name = "SHELL",
                        .help = fmt::format("One of {}", fmt::join(get_shell_names(), ", ")),
                        .completion_hint = commands::CompletionHint::choices,
                        .choices = get_shell_names()});
}

CompletionConfig CompletionParser::build_config(const commands::ParsedArguments& arguments) {
  const std::string shell_names = fmt::to_string(fmt::join(get_shell_names(), ", "));
  if (arguments.operands.empty()) throw commands::UsageError("the shell is missing; expected one of " + shell_names);
  commands::check_operand_count(arguments.operands, 1);
  // A path is accepted, so that "$SHELL" works.
  const std::string& path = arguments.operands[0];
  const auto shell = std::ranges::find(kShells, commands::to_lower(path.substr(path.rfind('/') + 1)), &Shell::name);
  if (shell == kShells.end()) {
    throw commands::UsageError(fmt::format("unknown shell '{}'; expected one of {}", path, shell_names));
  }
  return {*shell};
}

void run(const CompletionConfig& config, commands::Runtime& runtime) {
  runtime.finish(commands::write_stdout(config.shell.generate_script(get_commands())));
}

}  // namespace cli
