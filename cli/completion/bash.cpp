#include <fmt/format.h>

#include "cli/completion/scripts.h"
#include "cli/completion/value_hints.h"
#include "cli/text.h"

namespace cli {
namespace {

// It needs nothing from the bash-completion package.
constexpr std::string_view kScript = R"bash(# shellcheck shell=bash
# Printed by 'loopcat completion bash'; do not edit.

# Sets options, operands, last_repeats, runs_command, and values for the options that take one.
_loopcat_describe() {
  case $1 in
@COMMANDS@  esac
}

_loopcat_processes() {
  local folder=${XDG_RUNTIME_DIR:+$XDG_RUNTIME_DIR/loopcat} name
  for name in "${LOOPCAT_RUNTIME_DIR:-${folder:-/tmp/loopcat-$EUID}}"/[0-9]*; do
    name=${name##*/}
    name=${name%%[!0-9]*}
    [[ $name && -d /proc/$name ]] && echo "$name"
  done
}

# Offers what starts with $1 among the words and lists that $2 names.
_loopcat_offer() {
  local typed=$1 offer offers
  read -ra offers <<<"$2"
  [[ $2 == @paths* && " ${COMP_WORDS[*]} " =~ \ (-[[:alnum:]]*U[[:alnum:]]*|--unix[a-z]*)\  ]] && offers=(@files)
  for offer in "${offers[@]}"; do
    [[ $offer == @files ]] && compopt -o default
  done
  mapfile -t COMPREPLY < <(
    for offer in "${offers[@]}"; do
      case $offer in
        @files | @paths) ;;
        @commands) compgen -c -- "$typed" ;;
        @hosts) compgen -A hostname -- "$typed" ;;
        @services) compgen -A service -- "$typed" ;;
        @processes) compgen -W "$(_loopcat_processes)" -- "$typed" ;;
        *) [[ $offer == "$typed"* ]] && echo "$offer" ;;
      esac
    done
  )
}

_loopcat() {
  local typed=$2 options='' operands=() last_repeats='' runs_command=''
  local -A values=()
  if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
    [[ $typed == -* ]] && options='--help --version'
    _loopcat_offer "$typed" "${options:-@NAMES@}"
    return
  fi
  _loopcat_describe "${COMP_WORDS[1]}"

  # bash makes words of their own of = and :, so a value may be several words.
  local word position=0 next='' literal=''
  for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
    if [[ $word == *[\<\>] || $literal ]]; then
      next=' @files'
    elif [[ $word == = ]]; then
      continue
    elif [[ $word == *: ]]; then
      next=' @services'
    elif [[ $next ]]; then
      next=''
    elif [[ $word == -- && $runs_command ]]; then
      next=' @commands' literal=1
    elif [[ $word == -* ]]; then
      [[ $word == --* ]] || word=-${word: -1}
      next=${values[$word]+ ${values[$word]}}
    else
      position=$((position + 1))
    fi
  done

  if [[ ${COMP_WORDS[COMP_CWORD]} == : ]]; then
    _loopcat_offer "$typed" @services
  elif [[ $next ]]; then
    _loopcat_offer "$typed" "$next"
  elif [[ $typed == -* ]]; then
    _loopcat_offer "$typed" "$options"
  else
    [[ $last_repeats ]] && ((position >= ${#operands[@]})) && position=$((${#operands[@]} - 1))
    _loopcat_offer "$typed" "${operands[position]-}"
  fi
}

complete -F _loopcat loopcat
)bash";

std::string describe_command(const CommandDefinition& definition) {
  Arguments names;
  Arguments values;
  for (const commands::Option& option : definition.syntax.options()) {
    for (const std::string& name : option.names) {
      names.push_back(name);
      if (!option.is_flag()) values.push_back(fmt::format("[{}]={}", name, shell_word(offers(option))));
    }
  }
  const OperandHints operands(definition);
  Arguments positions;
  for (const auto& position : operands.positions) positions.push_back(shell_word(position.offers));
  return fmt::format("    {})\n      options='{}'\n      values=({})\n      operands=({}){}{}\n      ;;\n",
                     definition.name, fmt::join(names, " "), fmt::join(values, " "), fmt::join(positions, " "),
                     operands.last_repeats ? " last_repeats=1" : "", operands.runs_command ? " runs_command=1" : "");
}

}  // namespace

std::string bash_script() {
  std::string commands;
  for (const CatalogEntry& entry : catalog()) commands += describe_command(CommandDefinition(entry));
  const std::string names = fmt::format("{}", fmt::join(command_names(), " "));
  return replace_all(replace_all(std::string(kScript), "@NAMES@", names), "@COMMANDS@", commands);
}

}  // namespace cli
