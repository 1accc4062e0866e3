#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "reactor/channel/channel.h"
#include "reactor/handlers/tls/tls_context.h"

struct ssl_st;
struct bio_st;
struct bio_method_st;

namespace reactor {

// Encrypts writes and decrypts reads. Later handlers receive on_active() when the handshake completes, and
// on_input_closed() at the peer's close_notify.
class TlsHandler final : public Handler {
 public:
  static constexpr Duration kServerHandshakeTimeout = std::chrono::seconds(10);
  // A server never confirms a client certificate, so it counts as accepted if no alert arrives within this time.
  static constexpr Duration kClientAuthTimeout = std::chrono::seconds(1);

  // A client sends `server_name` as SNI, and verifies the certificate against it. With a pre-shared key, it may be
  // empty.
  explicit TlsHandler(std::shared_ptr<const TlsContext> context, std::string server_name = {});

  // `listener` receives a description of the session when the handshake completes.
  void set_established_listener(std::function<void(const std::string&)> listener) {
    on_established_ = std::move(listener);
  }
  // True while the server may still reject the client certificate. In TLS 1.3, it verifies the certificate after the
  // client's handshake has completed.
  bool is_client_auth_pending() const;

 private:
  enum class State : std::uint8_t { inactive, handshaking, established };
  enum class OutputState : std::uint8_t {
    open,
    // After a half-close in TLS 1.2, which sends nothing by default.
    closed_without_notify,
    close_notify_requested,
    close_requested,
    closed,
  };

  bool inspects_writes() const override { return true; }
  bool is_delivery_pending() const override;
  void on_active() override;
  void on_read(Payload payload) override;
  void on_read_complete() override;
  void on_input_closed() override;
  void translate_close_error(std::optional<Error>& error) const override;
  void on_inactive(const Error* /*error*/) override { timeout_timer_.cancel(); }
  void on_write(Payload payload) override;
  void on_shutdown_output() override;
  void on_close(CloseMode mode, Duration stall_timeout) override;

  bool is_server() const { return context_->settings().role == TlsSettings::Role::server; }
  bool uses_psk() const { return !context_->settings().psk.empty(); }
  Error apply_hint_setting(const Error& error) const;
  void configure_server_name();
  void do_handshake();
  void decrypt_input();
  void close_input();
  bool try_encrypt(std::string_view plaintext);
  void flush_pending_output();
  void send_records();
  void fail_with_alert(const Error& error);
  void fail_after_flush(const Error& error, Duration stall_timeout);
  bool is_reset_after_delivery(const Error& error) const;

  // A custom BIO, through which OpenSSL reads from `input_` and writes to `output_`.
  static const bio_method_st* get_bio_method();
  static int on_bio_read(bio_st* bio, char* buffer, int size);
  static int on_bio_write(bio_st* bio, const char* bytes, int size);

  std::shared_ptr<const TlsContext> context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string server_name_;
  std::function<void(const std::string&)> on_established_;
  // The first kTlsPrefixBytes of input, at most.
  std::string first_bytes_;
  // Ciphertext. `input_` is valid only during on_read().
  std::string_view input_;
  Slice output_;
  std::uint64_t bytes_written_ = 0;
  std::size_t renegotiation_alert_bytes_ = 0;
  // The value of `bytes_written_` after the last application data, once output is closed. Only close_notify follows.
  std::optional<std::uint64_t> data_end_offset_;
  std::optional<Error> failure_;
  // Plaintext that OpenSSL cannot encrypt until the rest of a post-handshake message has arrived.
  std::list<Slice> deferred_writes_;
  State state_ = State::inactive;
  OutputState output_state_ = OutputState::open;
  CloseMode close_mode_ = CloseMode::flush;
  Instant established_time_;
  bool has_received_data_ = false;
  bool is_input_closed_ = false;
  Timer timeout_timer_;
};

}  // namespace reactor
