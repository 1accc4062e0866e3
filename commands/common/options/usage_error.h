#pragma once

#include <stdexcept>

namespace commands {

// An invalid command line: exit status 2. Value parsers throw it, and ConfigParser::parse_config() returns it.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

}  // namespace commands
