#include "commands/transfer/protocol/status.h"

#include <fmt/format.h>

#include <cstring>

#include "commands/common/text/format.h"
#include "commands/transfer/protocol/connection.h"

namespace commands::transfer {

std::string describe_failure(const CommandResult& failure) {
  return failure.signal == 0 ? failure.message : fmt::format("it received SIG{}", sigabbrev_np(failure.signal));
}

reactor::Error make_silence_error() {
  return reactor::Error("no answer for " + format_duration(kSilenceTimeout), ETIMEDOUT);
}

reactor::Error make_unexpected_message_error(const Message& message) {
  const std::string_view name = std::visit([]<class T>(const T& /*body*/) { return T::kName; }, message);
  return reactor::Error(fmt::format("unexpected {} message", name));
}

}  // namespace commands::transfer
