#include "reactor/bootstrap/client_bootstrap.h"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <utility>

#include "reactor/base/lifecycle.h"
#include "reactor/channel/stream_channel.h"
#include "reactor/transport/datagram/datagram_channel.h"
#include "reactor/transport/socket/socket_stream.h"

namespace reactor {
namespace {

constexpr Duration kUnixRetryDelay = std::chrono::milliseconds(5);
constexpr Duration kFdRetryDelay = std::chrono::milliseconds(50);

bool is_out_of_fds(const Error& error) { return error.code() == EMFILE || error.code() == ENFILE; }

// Ranks an attempt's error by how much it reveals about the peer. If all attempts fail, the highest is reported.
int get_relevance(const Error& error) {
  if (is_resource_exhausted(error.code())) return 4;  // That address was never tried, and might have accepted.
  switch (error.code()) {
    case ECONNREFUSED: return 3;
    case ENETUNREACH: return 1;
    case EAFNOSUPPORT:
    case EADDRNOTAVAIL: return 0;
    default: return 2;
  }
}

Error make_timeout_error(ClientBootstrap::Stage stage) {
  switch (stage) {
    case ClientBootstrap::Stage::resolving: return Error("name resolution timed out", ETIMEDOUT);
    case ClientBootstrap::Stage::connecting: return Error::from_errno(ETIMEDOUT);
    case ClientBootstrap::Stage::handshaking: return Error("the handshake timed out", ETIMEDOUT);
  }
  std::unreachable();
}

}  // namespace

// The last handler of a pending channel. It reports on_active() or the channel's failure to the bootstrap. One is added
// for the connect, and another after the handshake handlers.
class ClientBootstrap::AttemptHandler final : public Handler {
 public:
  explicit AttemptHandler(ClientBootstrap& bootstrap) : bootstrap_(bootstrap) { bootstrap.attempts_.push_back(this); }

  // Removes this handler from both the bootstrap and the pipeline.
  void detach() {
    std::erase(bootstrap_.attempts_, this);
    remove();
  }

  void on_active() override {
    // This runs the future's listeners synchronously, so the handlers that they add receive the forwarded event.
    bootstrap_.on_attempt_active(*this);
    Handler::on_active();
  }

  void on_loop_shutdown() override {}

  void on_inactive(const Error* error) override {
    detach();
    bootstrap_.on_attempt_failed(error ? *error : Error("closed during the handshake"));
  }

 private:
  // ~ClientBootstrap() removes this handler, so the reference stays valid.
  ClientBootstrap& bootstrap_;
};

Future<Channel*> ClientBootstrap::connect(const Endpoint& endpoint) {
  return start([this, endpoint] {
    resolve(endpoint, [this](const AddressList& addresses) {
      advance_state(stage_, Stage::connecting);
      if (settings_.on_resolved) settings_.on_resolved(addresses);
      start_attempts(addresses);
    });
  });
}

Future<Channel*> ClientBootstrap::connect(AddressList addresses, std::optional<PendingConnect> pending_connect) {
  assert(!addresses.empty());
  pending_connect_ = std::move(pending_connect);
  return start([this, addresses = std::move(addresses)]() mutable {
    advance_state(stage_, Stage::connecting);
    next_attempt_timer_ =
        loop_.schedule(Duration::zero(), [this, addresses = std::move(addresses)] { start_attempts(addresses); });
  });
}

void ClientBootstrap::use_reserved_fd(UniqueFd placeholder) {
  assert(loop_.in_event_loop());
  reserved_fd_ = std::move(placeholder);
  retries_when_out_of_fds_ = true;
}

Future<Channel*> ClientBootstrap::start(Task on_source_resolved) {
  assert(loop_.in_event_loop());
  assert(stage_ == Stage::resolving && !resolve_request_);
  if (settings_.timeout > Duration::zero()) {
    timeout_timer_ = loop_.schedule(settings_.timeout, [this] { on_timeout(); });
  }
  if (settings_.source) {
    resolve(*settings_.source, [this, next = std::move(on_source_resolved)](const AddressList& addresses) mutable {
      source_addresses_ = addresses;
      next();
    });
  } else {
    on_source_resolved();
  }
  return promise_.future();
}

void ClientBootstrap::resolve(const Endpoint& endpoint, AddressListener on_resolved) {
  auto on_result = [this, endpoint, next = std::move(on_resolved)](const Result<AddressList>& result) mutable {
    resolve_request_.reset();
    if (result) return next(*result);
    if (retries_when_out_of_fds_ && is_out_of_fds(result.error())) {
      next_attempt_timer_ = loop_.schedule(
          kFdRetryDelay, [this, endpoint, next = std::move(next)]() mutable { resolve(endpoint, std::move(next)); });
      return;
    }
    const bool is_source_error = settings_.source && source_addresses_.empty();
    if (!is_source_error) return fail(result.error());
    fail(Error(result.error().what(), kInvalidSource).with_context("source " + settings_.source->host));
  };
  resolve_request_ = std::make_unique<ResolveRequest>(loop_, endpoint, std::move(on_result));
}

void ClientBootstrap::start_attempts(AddressList addresses) {
  untried_addresses_ = std::move(addresses);
  std::ranges::reverse(untried_addresses_);
  try_next_address();
}

void ClientBootstrap::try_next_address() {
  assert(stage_ == Stage::connecting && !untried_addresses_.empty());
  const SocketAddress address = untried_addresses_.back();
  untried_addresses_.pop_back();
  next_attempt_timer_ =
      untried_addresses_.empty() ? Timer() : loop_.schedule(kAttemptDelay, [this] { try_next_address(); });
  std::unique_ptr<Channel> channel;
  try {
    reserved_fd_ = {};
    channel = make_channel(address);
  } catch (const Error& error) {
    if (retries_when_out_of_fds_ && is_out_of_fds(error)) {
      untried_addresses_.push_back(address);
      next_attempt_timer_ = loop_.schedule(kFdRetryDelay, [this] { try_next_address(); });
    } else if (error.code() == EAGAIN && address.family() == Family::local) {
      // The listener's backlog is full. A Unix socket has no readiness event for that, so poll.
      next_attempt_timer_ = loop_.schedule(kUnixRetryDelay, [this, address] { start_attempts({address}); });
    } else {
      on_attempt_failed(error);
    }
    return;
  }
  Channel::open(std::move(channel), [this](Channel& opened) { opened.add_last<AttemptHandler>(*this); });
}

std::unique_ptr<Channel> ClientBootstrap::make_channel(const SocketAddress& address) {
  if (settings_.socket.protocol == Protocol::datagram) {
    // A refusal arrives only after data has been sent, so the channel itself fails over to the other addresses.
    AddressList addresses{address};
    addresses.append_range(untried_addresses_ | std::views::reverse);
    untried_addresses_.clear();
    return DatagramChannel::make_client(
        loop_, std::move(addresses),
        [options = settings_.socket, sources = source_addresses_](const SocketAddress& peer) {
          return start_connect(peer, options, sources).socket;
        });
  }
  PendingConnect pending = pending_connect_ ? *std::exchange(pending_connect_, std::nullopt)
                                            : start_connect(address, settings_.socket, source_addresses_);
  return std::make_unique<StreamChannel>(
      loop_, std::make_unique<SocketStream>(std::move(pending.socket), address.family(), pending.reset_error),
      pending.is_connected ? StreamChannel::State::connected : StreamChannel::State::connecting);
}

void ClientBootstrap::on_attempt_active(AttemptHandler& attempt) {
  Channel& channel = attempt.channel();
  attempt.detach();
  if (stage_ == Stage::handshaking) return complete(&channel);
  advance_state(stage_, Stage::handshaking);
  if (!settings_.initializer) return complete(&channel);
  cancel_attempts();
  start_handshakes(channel);
}

void ClientBootstrap::start_handshakes(Channel& channel) {
  if (settings_.handshake_timeout > Duration::zero()) {
    handshake_timer_ = loop_.schedule(settings_.handshake_timeout, [this] { on_timeout(); });
  }
  // If the initializer throws, the channel fails, and this handler reports the error.
  AttemptHandler& error_guard = channel.add_last<AttemptHandler>(*this);
  settings_.initializer(channel);
  error_guard.detach();
  channel.add_last<AttemptHandler>(*this);
}

void ClientBootstrap::on_attempt_failed(const Error& error) {
  if (!best_error_ || stage_ == Stage::handshaking || get_relevance(error) > get_relevance(*best_error_)) {
    best_error_ = error;
  }
  if (!untried_addresses_.empty() && error.code() != ECANCELED) return try_next_address();
  if (attempts_.empty()) fail(*best_error_);
}

void ClientBootstrap::on_timeout() {
  // If the last attempts failed in this turn, on_inactive() is about to deliver the actual error.
  const auto is_open = [](const AttemptHandler* attempt) { return attempt->channel().is_open(); };
  if (!attempts_.empty() && untried_addresses_.empty() && std::ranges::none_of(attempts_, is_open)) return;
  const bool is_local_failure =
      stage_ != Stage::handshaking && best_error_ && is_resource_exhausted(best_error_->code());
  fail(is_local_failure ? *best_error_ : make_timeout_error(stage_));
}

// Replaces the code with kProxyUnreachable, so that callers do not attribute the proxy's ECONNREFUSED to the target.
Error ClientBootstrap::wrap_proxy_error(const Error& error) const {
  const int code = error.code();
  const bool is_local_failure =
      is_resource_exhausted(code) || code == ECANCELED || code == kLookupForbidden || code == kInvalidSource;
  return Error(error.what(), is_local_failure ? code : kProxyUnreachable).with_context(settings_.proxy_description);
}

void ClientBootstrap::complete(const Result<Channel*>& result) {
  cancel_attempts();
  timeout_timer_.cancel();
  handshake_timer_.cancel();
  promise_.complete(result);
}

void ClientBootstrap::fail(const Error& error) {
  const bool is_proxy_failure = stage_ != Stage::handshaking && !settings_.proxy_description.empty();
  complete(std::unexpected(is_proxy_failure ? wrap_proxy_error(error) : error));
}

void ClientBootstrap::cancel_attempts() {
  resolve_request_.reset();
  next_attempt_timer_.cancel();
  untried_addresses_.clear();
  pending_connect_.reset();
  for (AttemptHandler* attempt : std::exchange(attempts_, {})) {
    attempt->remove();
    attempt->channel().close(CloseMode::reset);
  }
}

}  // namespace reactor
