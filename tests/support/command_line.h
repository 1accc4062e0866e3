#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "cli/argument_parser.h"
#include "commands/common/text/strings.h"

namespace support {

// Splits `line` at spaces. Two consecutive spaces enclose an empty argument.
inline cli::Arguments split_arguments(std::string_view line) {
  return line.empty() ? cli::Arguments{} : commands::split(line, ' ');
}

// Returns the result of Parser::parse_config() for the arguments in `line`.
template <class Parser>
auto try_parse_config(std::string_view line) {
  Parser parser;
  return cli::parse_arguments(parser.options(), split_arguments(line)).and_then([&parser](const auto& arguments) {
    return parser.parse_config(arguments);
  });
}

// Returns the config, or throws the UsageError.
template <class Parser>
auto parse_config(std::string_view line) {
  auto config = try_parse_config<Parser>(line);
  if (!config) throw commands::UsageError(config.error());
  return *config;
}

// Returns the message of the UsageError, or an empty string if `line` is valid.
template <class Parser>
std::string get_usage_error(std::string_view line) {
  const auto config = try_parse_config<Parser>(line);
  return config ? "" : config.error().what();
}

}  // namespace support
