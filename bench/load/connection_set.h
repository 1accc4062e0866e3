#pragma once

#include <netinet/in.h>
#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <format>
#include <string>
#include <vector>

namespace load {

// The parsed command line.
struct LoadConfig {
  sockaddr_in server{};
  std::size_t connection_count = 0;
  std::size_t message_bytes = 0;
  double seconds = 0;
  // See run_paced() and run_merge() in modes.h.
  std::string mode_argument;
};

// Returns `result`, or throws std::system_error with errno if it is negative.
std::size_t check_syscall(ssize_t result, const char* operation);

// Not inline, so that only one translation unit instantiates the formatter.
[[noreturn]] void throw_formatted_error(std::string_view message, std::format_args args);

// Throws std::runtime_error with the formatted message if `condition` is false.
template <class... Args>
void check_condition(bool condition, std::format_string<Args...> message, Args&&... args) {
  if (!condition) throw_formatted_error(message.get(), std::make_format_args(args...));
}

// Returns a connected blocking socket.
int connect_to_server(const sockaddr_in& server, int type);

// The connections to the server and their epoll instance. Each sends a pattern that repeats every kPatternBytes.
class ConnectionSet {
 public:
  static constexpr std::size_t kPatternBytes = 1 << 20;

  struct Connection {
    int fd = -1;
    std::uint64_t sent_bytes = 0;
    std::uint64_t received_bytes = 0;
  };

  // The pattern repeats `record`, whose size must divide kPatternBytes. If `record` is empty, the pattern is random.
  explicit ConnectionSet(const LoadConfig& config, const std::string& record = "");
  ConnectionSet(const ConnectionSet&) = delete;
  ConnectionSet& operator=(const ConnectionSet&) = delete;
  ~ConnectionSet();

  // Resets any existing connection at `index`, then connects and registers for `events`.
  void open_connection(std::size_t index, std::uint32_t events, int type = SOCK_STREAM);
  void open_all_connections(std::uint32_t events, int type = SOCK_STREAM);
  // Takes ownership of `fd`, such as a timerfd or a FIFO, and registers it at index size().
  void add_descriptor(int fd, std::uint32_t events);
  void disable_write_events();

  // Calls on_ready(index, events) for each ready descriptor. Returns false on timeout.
  template <class OnReady>
  bool poll(int timeout_ms, OnReady on_ready) {
    const std::size_t ready_count =
        check_syscall(epoll_wait(epoll_fd_, events_.data(), kMaxEventCount, timeout_ms), "epoll_wait");
    for (std::size_t index = 0; index < ready_count; ++index) on_ready(events_[index].data.u64, events_[index].events);
    return ready_count > 0;
  }

  // Polls until is_done() returns true. Throws after kIdleTimeoutMs without an event.
  template <class Predicate, class OnReady>
  void poll_until(Predicate is_done, OnReady on_ready) {
    while (!is_done()) {
      check_condition(poll(kIdleTimeoutMs, on_ready), "timed out: no data from the server for {} ms", kIdleTimeoutMs);
    }
  }

  // The result is valid until the next read on any connection.
  std::string_view read_available(std::size_t index);

  // The next five update `received_bytes` or `sent_bytes`. The first three return the number of bytes transferred.
  std::size_t read_and_verify(std::size_t index);
  std::size_t discard_input(std::size_t index);
  std::size_t send_bulk(std::size_t index);
  void send_message(std::size_t index, std::size_t size);
  void send_text(std::size_t index, std::string_view text);

  const Connection& operator[](std::size_t index) const { return connections_[index]; }
  std::size_t size() const { return connections_.size(); }

 private:
  static constexpr int kMaxEventCount = 1024;
  static constexpr int kIdleTimeoutMs = 10'000;

  void update_registration(int operation, std::size_t index, std::uint32_t events);

  const LoadConfig& config_;
  int epoll_fd_;
  int pattern_fd_;
  std::vector<Connection> connections_;
  std::string pattern_;
  std::string receive_buffer_;
  std::array<epoll_event, kMaxEventCount> events_{};
};

}  // namespace load
