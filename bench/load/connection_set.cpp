#include "connection_set.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <random>
#include <stdexcept>
#include <system_error>

namespace load {
namespace {

// Returns 0 for EAGAIN. Throws on EOF or any other error.
std::size_t check_io_result(ssize_t result, const char* operation) {
  check_condition(result != 0, "{}: unexpected EOF from the server", operation);
  return result < 0 && errno == EAGAIN ? 0 : check_syscall(result, operation);
}

}  // namespace

std::size_t check_syscall(ssize_t result, const char* operation) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), operation);
  return static_cast<std::size_t>(result);
}

void throw_formatted_error(std::string_view message, std::format_args args) {
  throw std::runtime_error(std::vformat(message, args));
}

int connect_to_server(const sockaddr_in& server, int type) {
  const int fd = static_cast<int>(check_syscall(socket(AF_INET, type, 0), "socket"));
  check_syscall(connect(fd, reinterpret_cast<const sockaddr*>(&server), sizeof server), "connect");
  const int enabled = 1;
  if (type == SOCK_STREAM) {
    check_syscall(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled), "TCP_NODELAY");
  }
  return fd;
}

ConnectionSet::ConnectionSet(const LoadConfig& config, const std::string& record)
    : config_(config),
      epoll_fd_(epoll_create1(0)),
      pattern_fd_(memfd_create("pattern", 0)),
      connections_(config.connection_count),
      receive_buffer_(kPatternBytes, '\0') {
  std::minstd_rand random(std::random_device{}());
  while (pattern_.size() < kPatternBytes) {
    pattern_ += record.empty() ? std::string(1, static_cast<char>(random() >> 8)) : record;
  }
  check_condition(pattern_.size() == kPatternBytes, "invalid message size {}; expected a power of two up to {}",
                  record.size(), kPatternBytes);
  // Two copies make kPatternBytes contiguous bytes available at any offset in the first.
  pattern_ += pattern_;
  check_syscall(write(pattern_fd_, pattern_.data(), pattern_.size()), "memfd");
}

ConnectionSet::~ConnectionSet() {
  for (const Connection& connection : connections_) close(connection.fd);
  close(pattern_fd_);
  close(epoll_fd_);
}

void ConnectionSet::open_connection(std::size_t index, std::uint32_t events, int type) {
  if (const int old_fd = connections_[index].fd; old_fd >= 0) {
    const linger reset{1, 0};  // Close with RST, so that TIME_WAIT does not exhaust the ephemeral ports.
    setsockopt(old_fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(old_fd);
  }
  connections_[index] = {connect_to_server(config_.server, type)};
  check_syscall(fcntl(connections_[index].fd, F_SETFL, O_NONBLOCK), "fcntl");
  update_registration(EPOLL_CTL_ADD, index, events);
}

void ConnectionSet::open_all_connections(std::uint32_t events, int type) {
  for (std::size_t index = 0; index < connections_.size(); ++index) open_connection(index, events, type);
}

void ConnectionSet::add_descriptor(int fd, std::uint32_t events) {
  connections_.push_back({fd});
  update_registration(EPOLL_CTL_ADD, connections_.size() - 1, events);
}

void ConnectionSet::disable_write_events() {
  for (std::size_t index = 0; index < connections_.size(); ++index) update_registration(EPOLL_CTL_MOD, index, EPOLLIN);
}

void ConnectionSet::update_registration(int operation, std::size_t index, std::uint32_t events) {
  epoll_event event{events, {.u64 = index}};
  check_syscall(epoll_ctl(epoll_fd_, operation, connections_[index].fd, &event), "epoll_ctl");
}

std::string_view ConnectionSet::read_available(std::size_t index) {
  return {receive_buffer_.data(),
          check_io_result(::read(connections_[index].fd, receive_buffer_.data(), receive_buffer_.size()), "read")};
}

std::size_t ConnectionSet::read_and_verify(std::size_t index) {
  Connection& connection = connections_[index];
  const std::size_t size =
      check_io_result(recv(connection.fd, receive_buffer_.data(), receive_buffer_.size(), 0), "recv");
  check_condition(pattern_.compare(connection.received_bytes % kPatternBytes, size, receive_buffer_, 0, size) == 0,
                  "the {} bytes echoed at offset {} differ from the bytes sent", size, connection.received_bytes);
  connection.received_bytes += size;
  return size;
}

std::size_t ConnectionSet::discard_input(std::size_t index) {
  const std::size_t size =
      check_io_result(recv(connections_[index].fd, receive_buffer_.data(), receive_buffer_.size(), MSG_TRUNC), "recv");
  connections_[index].received_bytes += size;
  return size;
}

// sendfile() avoids a copy, so that the load generator is not the bottleneck.
std::size_t ConnectionSet::send_bulk(std::size_t index) {
  Connection& connection = connections_[index];
  auto offset = static_cast<off_t>(connection.sent_bytes % kPatternBytes);
  const std::size_t size = check_io_result(sendfile(connection.fd, pattern_fd_, &offset, kPatternBytes), "sendfile");
  connection.sent_bytes += size;
  return size;
}

void ConnectionSet::send_message(std::size_t index, std::size_t size) {
  send_text(index, std::string_view(pattern_).substr(connections_[index].sent_bytes % kPatternBytes, size));
}

void ConnectionSet::send_text(std::size_t index, std::string_view text) {
  const std::size_t size = check_syscall(send(connections_[index].fd, text.data(), text.size(), 0), "send");
  check_condition(size == text.size(), "send wrote {} bytes; expected {}", size, text.size());
  connections_[index].sent_bytes += text.size();
}

}  // namespace load
