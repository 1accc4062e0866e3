// Throughput modes, and the latency mode that can run concurrently with bulk streams.

#include <sys/timerfd.h>

#include <cstring>

#include "measurement_window.h"
#include "modes.h"

namespace load {
namespace {

// Sends bulk data and reads its echo. Verifies only one read in 16, so that the load generator is not the bottleneck.
class BulkEchoClient {
 public:
  explicit BulkEchoClient(ConnectionSet& connections) : connections_(connections) {}

  void on_ready(std::size_t index, std::uint32_t events) {
    if ((events & EPOLLOUT) != 0) connections_.send_bulk(index);
    if (events == EPOLLOUT) return;
    const bool should_verify = read_count_++ % 16 == 0;
    echoed_bytes_ += should_verify ? connections_.read_and_verify(index) : connections_.discard_input(index);
  }

  std::uint64_t echoed_bytes() const { return echoed_bytes_; }

 private:
  ConnectionSet& connections_;
  std::uint64_t read_count_ = 0;
  std::uint64_t echoed_bytes_ = 0;
};

// Returns the SO_TIMESTAMPNS time of the unread data on `fd`, which excludes this process's wake-up latency.
timespec peek_receive_time(int fd) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  check_syscall(recvmsg(fd, &message, MSG_PEEK), "recvmsg");
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  check_condition(header != nullptr, "recvmsg returned no control message; expected SCM_TIMESTAMPNS");
  timespec receive_time{};
  std::memcpy(&receive_time, CMSG_DATA(header), sizeof receive_time);
  return receive_time;
}

int start_periodic_timer(long interval_us) {
  const int fd = static_cast<int>(check_syscall(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK), "timerfd_create"));
  const timespec interval{interval_us / 1'000'000, interval_us % 1'000'000 * 1000};
  const itimerspec schedule{interval, interval};
  check_syscall(timerfd_settime(fd, 0, &schedule, nullptr), "timerfd_settime");
  return fd;
}

double get_elapsed_seconds(const timespec& from, const timespec& to) {
  return static_cast<double>(to.tv_sec - from.tv_sec) + static_cast<double>(to.tv_nsec - from.tv_nsec) / 1e9;
}

}  // namespace

void run_stream(const LoadConfig& config) {
  ConnectionSet connections(config);
  connections.open_all_connections(EPOLLIN | EPOLLOUT);
  BulkEchoClient bulk_client(connections);
  const auto on_ready = [&](std::size_t index, std::uint32_t events) { bulk_client.on_ready(index, events); };
  const MeasurementWindow window(config.seconds);
  while (window.is_running()) connections.poll(100, on_ready);
  window.report_result(bulk_client.echoed_bytes());
  connections.disable_write_events();
  for (std::size_t index = 0; index < connections.size(); ++index) {
    connections.poll_until([&] { return connections[index].received_bytes == connections[index].sent_bytes; },
                           on_ready);
  }
}

void run_sink(const LoadConfig& config) {
  ConnectionSet connections(config);
  connections.open_all_connections(EPOLLOUT);
  std::uint64_t sent_bytes = 0;
  const MeasurementWindow window(config.seconds);
  while (window.is_running()) {
    connections.poll(100,
                     [&](std::size_t index, std::uint32_t /*events*/) { sent_bytes += connections.send_bulk(index); });
  }
  window.report_result(sent_bytes);
}

void run_paced(const LoadConfig& config) {
  ConnectionSet connections(config);
  connections.open_connection(0, EPOLLIN);
  const int enabled = 1;
  check_syscall(setsockopt(connections[0].fd, SOL_SOCKET, SO_TIMESTAMPNS, &enabled, sizeof enabled), "SO_TIMESTAMPNS");
  for (std::size_t index = 1; index < config.connection_count; ++index) {
    connections.open_connection(index, EPOLLIN | EPOLLOUT);
  }
  connections.add_descriptor(start_periodic_timer(std::stol(config.mode_argument)), EPOLLIN);
  BulkEchoClient bulk_client(connections);
  std::vector<double> latencies;
  timespec send_time{};
  const MeasurementWindow window(config.seconds);
  while (window.is_running()) {
    connections.poll(100, [&](std::size_t index, std::uint32_t events) {
      if (index == 0) {
        const timespec receive_time = peek_receive_time(connections[0].fd);
        connections.read_and_verify(0);
        if (connections[0].received_bytes == connections[0].sent_bytes) {
          latencies.push_back(get_elapsed_seconds(send_time, receive_time));
        }
      } else if (index < config.connection_count) {
        bulk_client.on_ready(index, events);
      } else if (!connections.read_available(index).empty() &&
                 connections[0].received_bytes == connections[0].sent_bytes) {
        clock_gettime(CLOCK_REALTIME, &send_time);
        connections.send_message(0, config.message_bytes);
      }
    });
  }
  window.report_result(latencies.size(), latencies);
}

}  // namespace load
