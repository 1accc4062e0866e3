#include <fmt/format.h>

#include "cli/completion/scripts.h"
#include "cli/completion/value_hints.h"
#include "cli/text.h"

namespace cli {
namespace {

constexpr std::string_view kScript = R"zsh(#compdef loopcat
# Printed by 'loopcat completion zsh'; do not edit.

_loopcat_processes() {
  local folder=${XDG_RUNTIME_DIR:+$XDG_RUNTIME_DIR/loopcat} pid
  local -a running
  for pid in ${LOOPCAT_RUNTIME_DIR:-${folder:-/tmp/loopcat-$EUID}}/<->*(N:t); do
    pid=${pid%%[^0-9]*}
    [[ -r /proc/$pid/cmdline ]] && running+=("$pid:${(V)${"$(</proc/$pid/cmdline)"//$'\0'/ }}")
  done
  _describe -t processes 'running loopcat' running
}

# Offers the words and lists that the arguments name.
_loopcat_offer() {
  local offer
  local -a lists choices=(${@:#@*})
  if [[ $1 == @paths ]] && (( ${words[(I)(-[[:alnum:]]#U[[:alnum:]]#|--unix*)]} )); then
    set -- @files
  elif (( ${@[(I)@hosts]} )) && compset -P '*:'; then
    set -- @services
  fi
  for offer; do
    case $offer in
      @files) lists+=('files:file:_files') ;;
      @hosts) lists+=('hosts:host:_hosts') ;;
      @services) lists+=('ports:service:_ports') ;;
      @processes) lists+=('processes:process: _loopcat_processes') ;;
    esac
  done
  (( $#choices )) && lists+=("values:value:($choices)")
  _alternative $lists
}

# Succeeds if the cursor is past "--", and then completes what follows as a command line.
_loopcat_command_line() {
  local dashes=${words[(i)--]}
  (( dashes < CURRENT )) || return 1
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return 0
}

_loopcat() {
  local -a subcommands=(
@SUMMARIES@  )
  if (( CURRENT == 2 )) && [[ $PREFIX == -* ]]; then
    _arguments '--help[Print an overview]' '--version[Print the version]'
    return
  elif (( CURRENT == 2 )) || [[ $CURRENT == 3 && $words[2] == help ]]; then
    _describe -t commands 'loopcat command' subcommands
    return
  fi
  local curcontext=${curcontext%:*:*}:loopcat-$words[2]:
  shift words
  (( CURRENT-- ))
  case $words[1] in
@COMMANDS@  esac
}

if [[ $funcstack[1] == _loopcat ]]; then
  _loopcat "$@"
else
  compdef _loopcat loopcat
fi
)zsh";

// The part of a specification for _arguments that describes a value.
std::string value_spec(const std::string& name, const std::string& offers) {
  return fmt::format(":{}: {}", escape_with_backslash(name, ":"), offers.empty() ? "" : "_loopcat_offer " + offers);
}

std::string option_spec(const commands::Option& option, const std::string& name) {
  const std::string again = option.repeatable ? "*" : fmt::format("({})", fmt::join(option.names, " "));
  const std::string help = escape_with_backslash(option.help, "\\[]");
  if (option.is_flag()) return fmt::format("{}{}[{}]", again, name, help);
  return fmt::format("{}{}{}[{}]{}", again, name, name.starts_with("--") ? "=" : "+", help,
                     value_spec(option.value_name, offers(option)));
}

std::string describe_command(const CommandDefinition& definition) {
  Arguments specs;
  for (const commands::Option& option : definition.syntax.options()) {
    for (const std::string& name : option.names) specs.push_back(shell_word(option_spec(option, name)));
  }
  const OperandHints operands(definition);
  for (const auto& position : operands.positions) {
    const bool repeats = operands.last_repeats && &position == &operands.positions.back();
    specs.push_back(shell_word((repeats ? "*" : "") + value_spec(position.name, position.offers)));
  }
  return fmt::format("    {})\n      {}_arguments -s -S : \\\n        {}\n      ;;\n", definition.name,
                     operands.runs_command ? "_loopcat_command_line || " : "", fmt::join(specs, " \\\n        "));
}

}  // namespace

std::string zsh_script() {
  std::string summaries;
  std::string commands;
  for (const CatalogEntry& entry : catalog()) {
    const CommandDefinition definition(entry);
    summaries += fmt::format("    {}\n", shell_word(definition.name + ":" + definition.command->manual().summary));
    commands += describe_command(definition);
  }
  return replace_all(replace_all(std::string(kScript), "@SUMMARIES@", summaries), "@COMMANDS@", commands);
}

}  // namespace cli
