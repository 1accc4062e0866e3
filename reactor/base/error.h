#pragma once

#include <cerrno>
#include <expected>
#include <stdexcept>
#include <string>
#include <string_view>

namespace reactor {

// Error codes for failures that have no errno. Callers use them to select a hint. They start above every errno.
enum ErrorCode : int {
  kUnknownHost = 1000,
  kLookupForbidden,
  kBroadcastForbidden,
  kInvalidSource,
  kNotRegularFile,
  kProxyUnreachable,
  kProxyAuthFailed,
  kPeerNotTls,
  kTlsHandshakeEof,
  kPskRejected,
  kCertificateDateInvalid,
  kCertificateNameMismatch,
  kCertificatePinMismatch,
  kCertificateIssuerUnknown,
  kClientCertificateRequired,
  kTlsAlertReceived,
  kTlsTruncated,
};

// A failure: a message for the user, and an errno or ErrorCode (0 if there is none).
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int code = 0) : std::runtime_error(message), code_(code) {}

  static Error from_errno(int code = errno);
  // Must be called inside a catch block.
  static Error from_current_exception();

  // Returns a copy whose message is "CONTEXT: MESSAGE". An empty `context` leaves the message unchanged.
  Error with_context(std::string_view context) const;
  // Returns a copy for a case in which the usual hint for its code does not apply.
  Error without_hint() const;
  int code() const { return code_; }
  bool allows_hint() const { return allows_hint_; }

 private:
  int code_;
  bool allows_hint_ = true;
};

// The return type for a failure that the caller is expected to handle.
template <class T = void>
using Result = std::expected<T, Error>;

// Unlike Result::value(), this throws the Error itself.
template <class T>
T get_value_or_throw(Result<T> result) {
  if (!result) throw Error(result.error());
  return *std::move(result);
}

// True if `code` means that the peer reset an established connection.
inline bool is_connection_reset(int code) { return code == ECONNRESET || code == EPIPE; }
inline bool is_tls_rejection(int code) { return code == kTlsAlertReceived || code == kClientCertificateRequired; }

// True if `code` means that a local resource is exhausted, which may be temporary.
inline bool is_resource_exhausted(int code) {
  return code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM || code == ENOSPC || code == EAGAIN;
}

// Returns the `result` of a system call, or throws an Error for errno if it is negative.
template <class T>
T check_syscall(T result, std::string_view context = {}) {
  if (result < 0) throw Error::from_errno().with_context(context);
  return result;
}

}  // namespace reactor
