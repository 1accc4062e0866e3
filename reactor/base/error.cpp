#include "reactor/base/error.h"

#include <fmt/format.h>

#include <system_error>

namespace reactor {

Error Error::from_errno(int code) { return Error(std::generic_category().message(code), code); }

Error Error::from_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error(error.what());
  } catch (...) {
    return Error("unknown exception");
  }
}

Error Error::with_context(std::string_view context) const {
  if (context.empty()) return *this;
  Error error(fmt::format("{}: {}", context, what()), code_);
  error.allows_hint_ = allows_hint_;
  return error;
}

Error Error::without_hint() const {
  Error error = *this;
  error.allows_hint_ = false;
  return error;
}

}  // namespace reactor
