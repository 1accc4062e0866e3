#include "reactor/handlers/tls/tls_handler.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cassert>
#include <span>
#include <utility>

#include "reactor/base/lifecycle.h"
#include "reactor/handlers/tls/openssl.h"

namespace reactor {
namespace {

constexpr std::size_t kMaxRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t kRecordOverheadBytes = 128;
// OpenSSL answers each renegotiation request with an alert, and back-pressure does not apply to those writes.
constexpr std::size_t kMaxRenegotiationAlertBytes = 64 * 1024;
constexpr Duration kDeferredCloseTimeout = std::chrono::seconds(10);
constexpr Duration kAlertTimeout = std::chrono::seconds(1);
// The stall timeout for flushing output after an EOF without close_notify.
constexpr Duration kTruncationDrainTimeout = std::chrono::seconds(5);

// Returns an empty slice with a capacity of at least `size` bytes.
Slice allocate_buffer(std::size_t size) {
  Slice slice = Slice::allocate(size);
  slice.truncate(0);
  return slice;
}

}  // namespace

TlsHandler::TlsHandler(std::shared_ptr<const TlsContext> context, std::string server_name)
    : context_(std::move(context)),
      ssl_(SSL_new(context_->native_handle()), SSL_free),
      server_name_(std::move(server_name)) {
  BIO* bio = ssl_ ? BIO_new(get_bio_method()) : nullptr;
  if (!bio) throw take_openssl_error();
  BIO_set_data(bio, this);
  SSL_set_bio(ssl_.get(), bio, bio);
}

Error TlsHandler::apply_hint_setting(const Error& error) const {
  return context_->settings().omits_hints ? error.without_hint() : error;
}

// The handshake

void TlsHandler::on_active() {
  advance_state(state_, State::handshaking);
  if (is_server()) {
    SSL_set_accept_state(ssl_.get());
    timeout_timer_ = loop().schedule(kServerHandshakeTimeout, [this] {
      channel().fail(
          Error(fmt::format("the TLS handshake timed out after {} s", to_seconds(kServerHandshakeTimeout)), ETIMEDOUT));
    });
  } else {
    SSL_set_connect_state(ssl_.get());
    configure_server_name();
    do_handshake();
  }
}

void TlsHandler::configure_server_name() {
  if (uses_psk() && server_name_.empty()) return;
  SSL* ssl = ssl_.get();
  if (server_name_.ends_with('.')) server_name_.pop_back();
  // RFC 6066 allows no IP address as a server name.
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server_name_.substr(0, server_name_.find('%')).c_str()) == 1) {
    return;
  }
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (server_name_.empty() ||
      X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), server_name_.data(), server_name_.size()) != 1 ||
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, server_name_.data()) != 1) {
    throw Error(fmt::format("invalid TLS server name '{}'", server_name_));
  }
}

void TlsHandler::do_handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1 && SSL_get_error(ssl_.get(), result) != SSL_ERROR_WANT_READ) {
    return fail_with_alert(uses_psk() ? take_psk_handshake_error() : take_tls_error(ssl_.get(), server_name_, true));
  }
  // configure_psk() makes such a handshake fail earlier. This check does not depend on how OpenSSL treats certificates.
  if (result == 1 && uses_psk() && SSL_session_reused(ssl_.get()) != 1) {
    return channel().fail(Error("the peer does not use the pre-shared key", kPskRejected));
  }
  send_records();
  if (result != 1) return;
  advance_state(state_, State::established);
  established_time_ = loop().now();
  timeout_timer_.cancel();
  if (on_established_) on_established_(describe_tls_session(ssl_.get()));
  Handler::on_active();
}

bool TlsHandler::is_client_auth_pending() const {
  assert(loop().in_event_loop());
  if (is_server() || state_ != State::established || has_received_data_ || is_input_closed_) return false;
  // A client receives the server's signature algorithms only in a CertificateRequest.
  return SSL_version(ssl_.get()) >= TLS1_3_VERSION &&
         SSL_get_sigalgs(ssl_.get(), -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
}

// A server that rejects the certificate discards the data that its kernel has acknowledged.
bool TlsHandler::is_delivery_pending() const {
  return !deferred_writes_.empty() ||
         (is_client_auth_pending() && loop().now() - established_time_ < kClientAuthTimeout);
}

// Reading

void TlsHandler::on_read(Payload payload) {
  if (failure_ || is_input_closed_) return;
  input_ = payload.view();
  if (first_bytes_.size() < kTlsPrefixBytes) {
    first_bytes_ += input_.substr(0, kTlsPrefixBytes - first_bytes_.size());
    if (!can_start_tls_stream(first_bytes_, is_server())) {
      throw apply_hint_setting(Error("the peer sent data that is not TLS", kPeerNotTls));
    }
  }
  if (state_ != State::established) do_handshake();
  if (state_ == State::established) decrypt_input();
  input_ = {};
  flush_pending_output();
}

void TlsHandler::decrypt_input() {
  // OpenSSL may hold up to one record from earlier reads.
  Slice plaintext = Slice::allocate(input_.size() + kMaxRecordBytes + 1);
  std::size_t plaintext_bytes = 0;
  int status = SSL_ERROR_NONE;
  ERR_clear_error();
  while (status == SSL_ERROR_NONE) {
    const std::span<char> free_space = plaintext.span().subspan(plaintext_bytes);
    std::size_t count = 0;
    const int result = SSL_read_ex(ssl_.get(), free_space.data(), free_space.size(), &count);
    if (result != 1) status = SSL_get_error(ssl_.get(), result);
    plaintext_bytes += count;
  }
  has_received_data_ = has_received_data_ || plaintext_bytes > 0;
  std::optional<Error> error;
  if (status != SSL_ERROR_WANT_READ && status != SSL_ERROR_ZERO_RETURN) {
    error = take_tls_error(ssl_.get(), server_name_, !has_received_data_);
  } else {
    renegotiation_alert_bytes_ += output_.size();
    if (renegotiation_alert_bytes_ > kMaxRenegotiationAlertBytes) {
      error = Error("the peer sent too many TLS renegotiation requests", EPROTO);
    }
  }
  send_records();
  plaintext.truncate(plaintext_bytes);
  // Copies small plaintext, so that it does not retain the large buffer while it is queued.
  if (plaintext_bytes > 0) {
    Handler::on_read(plaintext_bytes < kMaxRecordBytes / 4 ? Slice::copy_of(plaintext.view()) : std::move(plaintext));
  }
  if (error) fail_with_alert(*error);
  if (status == SSL_ERROR_ZERO_RETURN) close_input();
}

void TlsHandler::on_read_complete() {
  if (state_ == State::established && !failure_) Handler::on_read_complete();
}

void TlsHandler::on_input_closed() {
  if (is_input_closed_ || failure_) return;
  if (state_ != State::established) {
    const Error error("the peer closed during the TLS handshake", kTlsHandshakeEof);
    // The hint is for a peer that may not use TLS at all.
    return channel().fail(first_bytes_.empty() ? apply_hint_setting(error) : error.without_hint());
  }
  // EOF inside a post-handshake message is a truncation, even with `allow_eof`.
  if (context_->settings().allow_eof && SSL_in_init(ssl_.get()) == 0) return close_input();
  // Flushes first: a peer that half-closed TCP is still reading, and a reset would discard undelivered output.
  fail_after_flush(
      apply_hint_setting(Error("EOF without TLS close_notify; received data may be truncated", kTlsTruncated)),
      kTruncationDrainTimeout);
}

void TlsHandler::close_input() {
  is_input_closed_ = true;
  Handler::on_input_closed();
}

// Writing

void TlsHandler::on_write(Payload payload) {
  if (failure_ || output_state_ >= OutputState::close_requested || payload.size() == 0) return;
  if (state_ != State::established || output_state_ != OutputState::open) {
    throw Error("write before the TLS handshake or after a half-close");
  }
  if (deferred_writes_.empty() && try_encrypt(payload.view())) return send_records();
  deferred_writes_.push_back(std::move(payload.bytes()));
  set_accepting_writes(false);
}

// Appends the records to `output_`. Returns false if OpenSSL must read first, or has failed.
bool TlsHandler::try_encrypt(std::string_view plaintext) {
  if (output_.empty()) {
    output_ = allocate_buffer(plaintext.size() + (plaintext.size() / kMaxRecordBytes + 1) * kRecordOverheadBytes);
  }
  std::size_t written = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written);
  if (result != 1 && SSL_get_error(ssl_.get(), result) != SSL_ERROR_WANT_READ) {
    fail_with_alert(take_openssl_error().with_context("TLS failed"));
  }
  return result == 1;
}

// Sends the output that a partial post-handshake message deferred, in order: data, close_notify, then the close.
void TlsHandler::flush_pending_output() {
  if (state_ != State::established || failure_ || output_state_ == OutputState::closed) return;
  while (!deferred_writes_.empty() && try_encrypt(deferred_writes_.front().view())) deferred_writes_.pop_front();
  send_records();
  if (!deferred_writes_.empty()) return;
  set_accepting_writes(true);
  if (output_state_ == OutputState::open) return;
  if (!data_end_offset_) data_end_offset_ = bytes_written_;
  if (output_state_ == OutputState::closed_without_notify) return;
  if (close_mode_ == CloseMode::flush && (SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) == 0) {
    if (SSL_in_init(ssl_.get()) != 0) return;
    SSL_shutdown(ssl_.get());
    send_records();
  }
  if (output_state_ != OutputState::close_requested) return;
  advance_state(output_state_, OutputState::closed);
  timeout_timer_.cancel();
  close(close_mode_);
}

void TlsHandler::send_records() {
  bytes_written_ += output_.size();
  if (!output_.empty()) write(std::exchange(output_, {}));
}

// Closing

void TlsHandler::on_shutdown_output() {
  const bool sends_close_notify = SSL_version(ssl_.get()) >= TLS1_3_VERSION || context_->settings().half_close_tls12;
  output_state_ = std::max(
      output_state_, sends_close_notify ? OutputState::close_notify_requested : OutputState::closed_without_notify);
  flush_pending_output();
}

// Only CloseMode::flush sends close_notify, so the peer detects a reset even on a Unix socket, which has no RST.
void TlsHandler::on_close(CloseMode mode, Duration stall_timeout) {
  if (state_ != State::established || failure_ || output_state_ == OutputState::closed) {
    output_state_ = OutputState::closed;
    return close(mode, stall_timeout);
  }
  output_state_ = OutputState::close_requested;
  close_mode_ = std::max(close_mode_, mode);
  channel().set_stall_timeout(stall_timeout);
  flush_pending_output();
  if (output_state_ == OutputState::closed || failure_) return;
  timeout_timer_ = loop().schedule(std::min(stall_timeout, kDeferredCloseTimeout), [this] {
    channel().fail(Error("timed out waiting for the rest of a TLS post-handshake message", ETIMEDOUT));
  });
}

// Flushes the pending TLS alert, if any, then resets. A peer that cannot parse the alert would treat a normal close as
// success.
void TlsHandler::fail_with_alert(const Error& error) {
  if (output_.empty()) return channel().fail(error);
  send_records();
  fail_after_flush(error, kAlertTimeout);
}

void TlsHandler::fail_after_flush(const Error& error, Duration stall_timeout) {
  failure_ = error;
  close(CloseMode::flush_then_reset, stall_timeout);
  channel().pipeline().fire_output_failed(error);
}

void TlsHandler::translate_close_error(std::optional<Error>& error) const {
  if (failure_) {
    error = failure_;
  } else if (error && state_ == State::handshaking && is_connection_reset(error->code())) {
    error = Error("the peer reset the connection during the TLS handshake", error->code());
  } else if (error && is_reset_after_delivery(*error)) {
    error.reset();
  }
}

// Many peers close without waiting for close_notify, so their kernel answers it with RST. That is not an error if all
// application data was acknowledged.
bool TlsHandler::is_reset_after_delivery(const Error& error) const {
  if (!is_connection_reset(error.code()) || close_mode_ != CloseMode::flush) return false;
  const ChannelStats stats = channel().get_stats();
  return (is_input_closed_ || output_state_ == OutputState::closed) && data_end_offset_ && stats.unacknowledged_bytes &&
         *stats.unacknowledged_bytes + stats.dropped_bytes <= bytes_written_ - *data_end_offset_;
}

// The BIO

const BIO_METHOD* TlsHandler::get_bio_method() {
  static const OpenSslPtr<BIO_METHOD, BIO_meth_free> method([] {
    BIO_METHOD* created = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "pipeline");
    BIO_meth_set_read(created, on_bio_read);
    BIO_meth_set_write(created, on_bio_write);
    BIO_meth_set_ctrl(created, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return created;
  }());
  return method.get();
}

int TlsHandler::on_bio_read(BIO* bio, char* buffer, int size) {
  std::string_view& input = static_cast<TlsHandler*>(BIO_get_data(bio))->input_;
  BIO_clear_retry_flags(bio);
  if (input.empty()) {
    BIO_set_retry_read(bio);
    return -1;
  }
  const std::size_t count = input.copy(buffer, static_cast<std::size_t>(size));
  input.remove_prefix(count);
  return static_cast<int>(count);
}

int TlsHandler::on_bio_write(BIO* bio, const char* bytes, int size) {
  Slice& output = static_cast<TlsHandler*>(BIO_get_data(bio))->output_;
  const std::string_view record(bytes, static_cast<std::size_t>(size));
  if (output.try_append(record)) return size;
  Slice grown_buffer = allocate_buffer(2 * output.size() + record.size());
  grown_buffer.try_append(output.view());
  grown_buffer.try_append(record);
  output = std::move(grown_buffer);
  return size;
}

}  // namespace reactor
