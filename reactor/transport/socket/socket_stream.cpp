#include "reactor/transport/socket/socket_stream.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

#include "reactor/transport/socket/socket.h"

namespace reactor {
namespace {

std::optional<tcp_info> get_tcp_info(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) < 0) return std::nullopt;
  return info;
}

}  // namespace

SocketStream::SocketStream(UniqueFd socket, Family family, int pending_error)
    : socket_(std::move(socket)),
      is_tcp_(family != Family::local),
      pending_error_(static_cast<std::uint8_t>(pending_error)) {
  // Unlike TCP's, a Unix socket's buffer does not grow by itself, and is not inherited from the listener.
  if (!is_tcp_) set_socket_option(socket_, SOL_SOCKET, SO_SNDBUF, static_cast<int>(Pipe::kBulkCapacity));
}

IoResult SocketStream::read(std::span<char> buffer) {
  return IoResult::from_syscall(recv(fd(), buffer.data(), buffer.size(), 0));
}

IoResult SocketStream::read_into(const Pipe& pipe) {
  return IoResult::from_syscall(
      splice(fd(), nullptr, pipe.writer.get(), nullptr, Pipe::kBulkCapacity, SPLICE_F_NONBLOCK));
}

IoResult SocketStream::discard() {
  constexpr std::size_t kMaxDiscardBytes = 8U << 20;
  // Only TCP discards data for MSG_TRUNC.
  if (!is_tcp_) return IoResult::make_unsupported();
  return IoResult::from_syscall(recv(fd(), nullptr, kMaxDiscardBytes, MSG_TRUNC));
}

IoResult SocketStream::write(std::span<const iovec> buffers) {
  // send() is cheaper than sendmsg(), which copies a msghdr and the iovec array into the kernel.
  if (buffers.size() == 1) {
    return IoResult::from_syscall(send(fd(), buffers[0].iov_base, buffers[0].iov_len, MSG_NOSIGNAL));
  }
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(buffers.data());
  message.msg_iovlen = buffers.size();
  return IoResult::from_syscall(sendmsg(fd(), &message, MSG_NOSIGNAL));
}

IoResult SocketStream::write_from(const Pipe& pipe, std::size_t count) {
  return IoResult::from_syscall(splice(pipe.reader.get(), nullptr, fd(), nullptr, count, SPLICE_F_NONBLOCK));
}

std::optional<std::size_t> SocketStream::get_unacknowledged_bytes() const {
  // A write to a Unix socket goes directly into the peer's receive queue.
  int count = 0;
  if (is_tcp_ && ioctl(fd(), SIOCOUTQ, &count) < 0) return std::nullopt;
  // The FIN counts as a byte, but is not data.
  return static_cast<std::size_t>(count > 0 && is_fin_sent_ ? count - 1 : count);
}

bool SocketStream::is_shutdown_unacknowledged() const {
  const std::optional<tcp_info> info = get_tcp_info(fd());
  return info && (info->tcpi_state == TCP_LAST_ACK || info->tcpi_state == TCP_CLOSING);
}

int SocketStream::shutdown_output() {
  if (shutdown(fd(), SHUT_WR) == 0) {
    is_fin_sent_ = true;
    return 0;
  }
  // ENOTCONN means only that the connection is closed. SO_ERROR has the cause.
  const int error = take_error();
  return error != 0 ? error : ECONNRESET;
}

int SocketStream::take_error() {
  return pending_error_ != 0 ? std::exchange(pending_error_, 0) : take_socket_error(socket_);
}

// Disables SO_LINGER, so that close() sends FIN instead of RST.
int SocketStream::prepare_close() {
  return set_socket_option(socket_, SOL_SOCKET, SO_LINGER, linger{0, 0}) == 0 ? 0 : errno;
}

SocketAddress SocketStream::peer_address() const {
  if (!is_tcp_) {
    // A Unix client is usually unnamed, so use the server's path.
    const SocketAddress peer = get_peer_address(socket_);
    return peer.host().empty() ? get_local_address(socket_) : peer;
  }
  // Unlike getpeername(), SO_PEERNAME works after a reset. It requires the exact address size.
  const SocketAddress local = get_local_address(socket_);
  sockaddr_storage peer{};
  socklen_t size = local.size();
  if (getsockopt(fd(), SOL_SOCKET, SO_PEERNAME, &peer, &size) < 0) return {};
  return {reinterpret_cast<sockaddr*>(&peer), size};
}

SocketAddress SocketStream::local_address() const { return get_local_address(socket_); }

std::optional<Duration> SocketStream::get_round_trip_time() const {
  return get_tcp_info(fd()).transform([](const tcp_info& info) { return std::chrono::microseconds(info.tcpi_rtt); });
}

}  // namespace reactor
