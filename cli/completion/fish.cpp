#include <fmt/format.h>

#include "cli/completion/scripts.h"
#include "cli/completion/value_hints.h"
#include "cli/text.h"

namespace cli {
namespace {

constexpr std::string_view kFunctions = R"fish(# Printed by 'loopcat completion fish'; do not edit.

function __loopcat_wants_command
    set -l words (commandline -opc)
    test (count $words) -eq 1; or test "$words[2..]" = help
end

function __loopcat_in --argument-names command
    set -l words (commandline -opc)
    test "$words[2]" = $command; and not contains -- -- $words
end

# Prints the number of the operand under the cursor, given the options that take a value.
function __loopcat_position
    set -l position 1
    set -l is_value false
    for word in (commandline -opc)[3..]
        if $is_value
            set is_value false
        else if not string match -q -- '-*' $word
            set position (math $position + 1)
        else if contains -- (string replace -r -- '^-\w+(\w)$' '-$1' $word) $argv
            set is_value true
        end
    end
    echo $position
end

function __loopcat_processes
    set -l folder /tmp/loopcat-(id -u)
    test -n "$XDG_RUNTIME_DIR"; and set folder $XDG_RUNTIME_DIR/loopcat
    test -n "$LOOPCAT_RUNTIME_DIR"; and set folder $LOOPCAT_RUNTIME_DIR
    set -l sockets $folder/*
    for pid in (string replace -rf -- '.*/(\d+)[^/]*$' '$1' $sockets '')
        test -r /proc/$pid/cmdline; or continue
        printf '%s\t%s\n' $pid (string split0 </proc/$pid/cmdline | string escape | string join ' ')
    end
end

# Prints the words and lists that the arguments name.
function __loopcat_offer
    set -l typed (commandline -ct | string replace -r -- '^--[^=]*=' '')
    set -l host
    if contains -- @paths $argv; and string match -qr -- '^(-\w*U\w*|--unix\w*)$' (commandline -opc)
        set argv @files
    else if contains -- @hosts $argv; and set host (string match -r -- '.*:' "$typed")
        set argv @services
    end
    for offer in $argv
        switch $offer
            case @paths
            case @files
                __fish_complete_path "$typed"
            case @hosts
                echo localhost
                __fish_print_hostnames
            case @services
                printf '%s\tService\n' "$host"(getent services | string split -f1 ' ')
            case @processes
                __loopcat_processes
            case '*'
                echo $offer
        end
    end
end

# Completes what follows "--" as a command line.
function __loopcat_command_line
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    set words (string escape -- $words) (commandline -ct)
    complete -C "$words"
end

complete -c loopcat -f
complete -c loopcat -n __loopcat_wants_command -l help -d 'Print an overview'
complete -c loopcat -n __loopcat_wants_command -l version -d 'Print the version'
)fish";

std::string fish_word(std::string_view text) { return "'" + escape_with_backslash(text, "\\'") + "'"; }

std::string offer_argument(const std::string& offers) {
  return offers.empty() ? "" : " -a " + fish_word("(__loopcat_offer " + offers + ")");
}

std::string describe_command(const CommandDefinition& definition) {
  const std::string& name = definition.name;
  std::string lines = fmt::format("\ncomplete -c loopcat -n __loopcat_wants_command -a {} -d {}\n", name,
                                  fish_word(definition.command->manual().summary));
  std::string with_value;
  for (const commands::Option& option : definition.syntax.options()) {
    lines += fmt::format("complete -c loopcat -n '__loopcat_in {}'", name);
    for (const std::string& one : option.names) {
      lines += one.starts_with("--") ? " -l " + one.substr(2) : " -s " + one.substr(1);
      if (!option.is_flag()) with_value += " " + one;
    }
    lines += fmt::format("{} -d {}\n", option.is_flag() ? "" : " -x" + offer_argument(offers(option)),
                         fish_word(option.help));
  }
  const OperandHints operands(definition);
  for (std::size_t number = 1; number <= operands.positions.size(); ++number) {
    const bool repeats = operands.last_repeats && number == operands.positions.size();
    lines +=
        fmt::format("complete -c loopcat -n '__loopcat_in {}; and test (__loopcat_position{}) {} {}'{}\n", name,
                    with_value, repeats ? "-ge" : "-eq", number, offer_argument(operands.positions[number - 1].offers));
  }
  if (operands.runs_command) {
    lines +=
        fmt::format("complete -c loopcat -n '__fish_seen_subcommand_from {}' -a '(__loopcat_command_line)'\n", name);
  }
  return lines;
}

}  // namespace

std::string fish_script() {
  std::string script(kFunctions);
  for (const CatalogEntry& entry : catalog()) script += describe_command(CommandDefinition(entry));
  return script;
}

}  // namespace cli
