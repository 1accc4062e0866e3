#include "reactor/transport/datagram/datagram_channel.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "reactor/transport/socket/socket.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxReadsPerTurn = 16;
constexpr std::size_t kMaxDatagramsPerTurn = 256;
constexpr std::size_t kMaxQueuedDatagrams = 4096;
constexpr std::size_t kMaxQueuedBytes = 256 * 1024;
// An unconnected Unix socket has no event for space in a peer's buffer, so sends are retried with exponential backoff.
// After the last doubling (about 50 ms in total), a blocked reply is dropped so that it does not delay other replies.
constexpr Duration kInitialSendRetryDelay = 100us;
constexpr int kMaxSendRetryDoublings = 9;
constexpr std::size_t kLargeDatagramBytes = 2048;
constexpr Duration kDropCheckInterval = 100ms;

// Updates the counters that the loop's select strategy uses.
void record_batch_stats(std::span<const Datagram> batch, LoopStats& stats) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (batch[i].size() > kLargeDatagramBytes) stats.latency_sensitive_reads.add();
    if (i > 0 && has_same_reply_address(batch[i - 1], batch[i])) stats.pipelined_datagrams.add();
  }
}

// Maps a rejection to ECONNREFUSED, because a firewall may send an ICMP error other than "port unreachable".
Error make_peer_error(int code) {
  const bool is_refusal = code == EHOSTUNREACH || code == ENETUNREACH || code == EACCES;
  return Error(Error::from_errno(code).what(), is_refusal ? ECONNREFUSED : code);
}

}  // namespace

std::unique_ptr<DatagramChannel> DatagramChannel::make_server(EventLoop& loop, std::vector<BoundSocket> sockets,
                                                              SenderFilter filter) {
  assert(!sockets.empty());
  auto channel = std::make_unique<DatagramChannel>(loop);
  channel->filter_ = std::move(filter);
  for (BoundSocket& bound : sockets) {
    channel->sockets_.emplace_back(std::move(bound), static_cast<std::uint32_t>(channel->sockets_.size()));
  }
  return channel;
}

std::unique_ptr<DatagramChannel> DatagramChannel::make_client(EventLoop& loop, std::vector<SocketAddress> addresses,
                                                              SocketFactory socket_factory) {
  assert(!addresses.empty());
  auto channel = std::make_unique<DatagramChannel>(loop);
  channel->failover_ = {std::move(addresses), std::move(socket_factory), {}, kNever};
  channel->connect_next_address();
  return channel;
}

void DatagramChannel::start() {
  assert(loop().in_event_loop());
  loop().stats().connections_open.add();
  loop().stats().connections_total.add();
  update_interest();
  if (is_client()) {
    is_active_ = true;
    fire(&Handler::on_active);
  }
}

void DatagramChannel::update_interest() {
  if (is_read_paused()) {
    watchers_.clear();
    schedule_drop_check();
  } else if (watchers_.empty()) {
    for (DatagramSocket& socket : sockets_) {
      watchers_.emplace_back(loop(), socket.fd().get(), [this, &socket] { run_guarded([&] { handle_read(socket); }); });
    }
  }
}

void DatagramChannel::before_close() {
  watchers_.clear();
  send_retry_timer_.cancel();
  drop_check_timer_.cancel();
  update_drop_count();
  dequeue(queue_.size());
  loop().stats().connections_open.subtract();
}

SocketAddress DatagramChannel::peer_address() const {
  if (peer_) return *peer_;
  return default_reply_address_.empty() ? sockets_.front().address()
                                        : ReplyAddress::from_slice(default_reply_address_).sender();
}

// Reading

bool DatagramChannel::has_input() const { return std::ranges::any_of(sockets_, &DatagramSocket::has_input); }

void DatagramChannel::handle_read(DatagramSocket& socket) {
  IoResult result;
  for (int read_count = 0;
       read_count < kMaxReadsPerTurn && result.error == 0 && received_batch_.size() < kMaxDatagramsPerTurn;
       ++read_count) {
    result = socket.receive(received_batch_);
  }
  record_batch_stats(received_batch_, loop().stats());
  for (Datagram& datagram : received_batch_) deliver_datagram(std::move(datagram), socket);
  received_batch_.clear();
  if (!is_open()) return;
  if (is_active_) fire(&Handler::on_read_complete);
  schedule_drop_check();
  if (result.error != 0 && !result.would_block()) handle_peer_error(result.error);
}

void DatagramChannel::deliver_datagram(Datagram datagram, const DatagramSocket& socket) {
  if (is_client()) {
    failover_.reset();
    datagram.reply_address = {};
  } else if (datagram.reply_address.view().data() != default_reply_address_.view().data()) {
    if (filter_ && !filter_(ReplyAddress::from_slice(datagram.reply_address).sender(), socket.address())) return;
    default_reply_address_ = datagram.reply_address.share();
  }
  bytes_in_ += datagram.size();
  loop().stats().bytes_in.add(datagram.size());
  if (!std::exchange(is_active_, true)) fire(&Handler::on_active);
  if (!is_closing()) fire(&Handler::on_read, Payload(std::move(datagram)));
}

void DatagramChannel::update_drop_count() {
  for (DatagramSocket& socket : sockets_) loop().stats().datagrams_dropped.add(socket.take_drop_count());
}

// The kernel drops datagrams only while the receive buffer is full, so an idle channel needs no timer.
void DatagramChannel::schedule_drop_check() {
  if (drop_check_timer_ || !is_open()) return;
  drop_check_timer_ = loop().schedule(kDropCheckInterval, [this] {
    drop_check_timer_.cancel();
    update_drop_count();
    if (is_read_paused()) schedule_drop_check();
  });
}

// Writing

void DatagramChannel::do_write(Payload payload) {
  if (!is_open()) return;
  auto* as_datagram = payload.as<Datagram>();
  Datagram datagram = as_datagram ? std::move(*as_datagram) : Datagram{std::move(payload.bytes()), {}};
  is_writing_replies_ = !datagram.reply_address.empty();
  if (!is_writing_replies_) datagram.reply_address = default_reply_address_.share();
  enqueue(std::move(datagram));
  schedule_flush();
  if (queue_.size_bytes() >= kMaxQueuedBytes || queue_.size() >= kMaxQueuedDatagrams) {
    if (!send_retry_timer_) send_queued_datagrams();
    if (!queue_.empty()) set_above_high_water_mark(true);
  }
}

void DatagramChannel::request_delivery_event() {
  assert(loop().in_event_loop());
  is_delivery_event_requested_ = true;
  schedule_flush();
}

void DatagramChannel::do_close(CloseMode mode, Duration stall_timeout) {
  close_mode_ = std::max(mode, close_mode_.value_or(mode));
  stall_timeout_ = std::min(stall_timeout_, stall_timeout);
  restart_stall_timer();
  schedule_flush();
}

void DatagramChannel::restart_stall_timer() {
  if (stall_timeout_ == kForever) return;
  stall_timer_ = loop().schedule(stall_timeout_, [this] { fail(Error::from_errno(ETIMEDOUT)); });
}

void DatagramChannel::schedule_flush() {
  if (!is_open() || std::exchange(is_flush_scheduled_, true)) return;
  loop().execute_after_turn([this] {
    is_flush_scheduled_ = false;
    if (is_open()) run_guarded([this] { flush(); });
  });
}

void DatagramChannel::flush() {
  if (!send_retry_timer_) send_queued_datagrams();
  if (!is_open() || !queue_.empty()) return;
  set_above_high_water_mark(false);
  if (std::exchange(is_delivery_event_requested_, false)) fire(&Handler::on_delivered);
  if (!is_closing() || !queue_.empty()) return;
  if (close_mode_ != CloseMode::flush) return close(CloseMode::reset);
  const int error = is_client() ? take_socket_error(sockets_.front().fd()) : 0;
  if (error != 0) {
    handle_peer_error(error);
  } else {
    close_now(first_send_error_);
  }
}

void DatagramChannel::send_queued_datagrams() {
  while (!queue_.empty() && is_open()) {
    const Slice& reply_address = queue_.datagrams().front().reply_address;
    const IoResult result =
        sockets_[reply_address.empty() ? 0 : ReplyAddress::from_slice(reply_address).socket_index].send(
            queue_.datagrams());
    if (result.count > 0) {
      send_retry_count_ = 0;
      restart_stall_timer();
      if (failover_) retain_for_failover(queue_.datagrams().first(result.count));
      const std::size_t sent_bytes = dequeue(result.count);
      bytes_out_ += sent_bytes;
      loop().stats().bytes_out.add(sent_bytes);
    }
    if ((result.would_block() || result.error == ENOBUFS) && schedule_send_retry()) return;
    if (result.error != 0) {
      if (is_client()) {
        handle_peer_error(result.error);
      } else {
        drop_first_datagram(result.error);
      }
    }
  }
}

// Returns false if the first datagram is a reply whose retries are exhausted.
bool DatagramChannel::schedule_send_retry() {
  if (send_retry_count_ == kMaxSendRetryDoublings && is_writing_replies_) return false;
  send_retry_timer_ = loop().schedule(kInitialSendRetryDelay * (1 << send_retry_count_), [this] {
    send_retry_timer_.cancel();
    schedule_flush();
  });
  send_retry_count_ = std::min(send_retry_count_ + 1, kMaxSendRetryDoublings);
  return true;
}

// The channel stays open, because one unreachable sender must not affect the others.
void DatagramChannel::drop_first_datagram(int error) {
  dequeue(1);
  if (is_writing_replies_) return loop().stats().datagrams_dropped.add();
  const Error cause = error == ENOTCONN ? Error("the sender's socket is unnamed") : Error::from_errno(error);
  if (!first_send_error_) first_send_error_ = Error(cause.with_context("a datagram could not be sent").what());
}

void DatagramChannel::enqueue(Datagram datagram) {
  loop().stats().queued_bytes.add(datagram.size());
  queue_.push(std::move(datagram));
}

std::size_t DatagramChannel::dequeue(std::size_t datagram_count) {
  const std::size_t byte_count = queue_.pop(datagram_count);
  loop().stats().queued_bytes.subtract(byte_count);
  return byte_count;
}

// Failover

void DatagramChannel::connect_next_address() {
  std::vector<SocketAddress>& addresses = failover_->addresses;
  // The old socket closes first, so that a failover needs no additional descriptor or port.
  watchers_.clear();
  sockets_.clear();
  UniqueFd socket;
  while (!socket) {
    peer_ = addresses.front();
    addresses.erase(addresses.begin());
    try {
      socket = failover_->socket_factory(*peer_);
    } catch (const Error& error) {
      // A local shortage says nothing about this address, so it must not be skipped.
      if (addresses.empty() || is_resource_exhausted(error.code())) throw;
    }
  }
  sockets_.emplace_back(BoundSocket{std::move(socket), *peer_, nullptr}, 0);
  default_reply_address_ = sockets_.front().make_peer_reply_address();
  if (addresses.empty()) failover_.reset();
}

void DatagramChannel::retain_for_failover(std::span<const Datagram> sent) {
  DatagramQueue& retained = failover_->sent;
  for (const Datagram& datagram : sent) retained.push({datagram.bytes.share(), {}});
  failover_->deadline = std::min(failover_->deadline, loop().now() + FailoverState::kWindow);
  if (loop().now() > failover_->deadline || retained.size() > FailoverState::kMaxResendDatagrams ||
      retained.size_bytes() > FailoverState::kMaxResendBytes) {
    failover_.reset();
  }
}

void DatagramChannel::handle_peer_error(int error) {
  if (!failover_ || error == EMSGSIZE) return fail(make_peer_error(error));
  DatagramQueue resend_queue = std::exchange(failover_->sent, {});
  failover_->deadline = kNever;
  try {
    connect_next_address();
  } catch (const Error& socket_error) {
    return fail(is_resource_exhausted(socket_error.code()) ? socket_error : make_peer_error(error));
  }
  for (const Datagram& datagram : queue_.datagrams()) resend_queue.push({datagram.bytes.share(), {}});
  dequeue(queue_.size());
  for (Datagram& datagram : resend_queue.datagrams()) {
    enqueue({std::move(datagram.bytes), default_reply_address_.share()});
  }
  update_interest();
  schedule_flush();
  fire(&Handler::on_failover);
}

}  // namespace reactor
