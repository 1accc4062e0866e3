#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace commands {

// A command whose config has been parsed. It owns the config, and must outlive the Runtime.
struct ConfiguredCommand {
  RuntimeConfig runtime;
  // Starts the work, which ends with Runtime::finish(). Throws UsageError for a setting that is not on the command
  // line, such as a malformed key.
  std::function<void(Runtime&)> run;
};

// A command's ConfigParser and run() function, with the type of the config erased.
class Command {
 public:
  virtual ~Command() = default;

  virtual CommandHelp get_help() const = 0;
  virtual const OptionSet& options() const = 0;
  // Call it once.
  virtual std::expected<ConfiguredCommand, UsageError> parse_config(const ParsedArguments& arguments) = 0;
};

// One row of the command table.
struct CommandInfo {
  std::string_view name;
  std::unique_ptr<Command> (*create)();
};

using CommandTable = std::span<const CommandInfo>;

// Returns the commands of this directory, in the order of the help.
CommandTable get_registered_commands();

// Binds `config` to the overload of run(const Config&, Runtime&) in its namespace.
template <class Config>
ConfiguredCommand bind_config(Config config) {
  return {config.runtime, [config](Runtime& runtime) { run(config, runtime); }};
}

// For a command with modes, such as chat with and without -l.
template <class... Configs>
ConfiguredCommand bind_config(std::variant<Configs...> config) {
  return std::visit([](auto& mode_config) { return bind_config(std::move(mode_config)); }, config);
}

// Implements Command with a subclass of ConfigParser.
template <class Parser>
class CommandAdapter final : public Command {
 public:
  CommandHelp get_help() const override { return parser_.get_help(); }
  const OptionSet& options() const override { return parser_.options(); }
  std::expected<ConfiguredCommand, UsageError> parse_config(const ParsedArguments& arguments) override {
    return parser_.parse_config(arguments).transform([](auto config) { return bind_config(std::move(config)); });
  }

 private:
  Parser parser_;
};

template <class Parser>
std::unique_ptr<Command> create_command() {
  return std::make_unique<CommandAdapter<Parser>>();
}

}  // namespace commands
