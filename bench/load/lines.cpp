// Modes that send lines and verify the number of lines delivered.

#include <fcntl.h>

#include <algorithm>

#include "measurement_window.h"
#include "modes.h"

namespace load {
namespace {

std::uint64_t count_occurrences(std::string_view text, char character) {
  return static_cast<std::uint64_t>(std::ranges::count(text, character));
}

// Connects all members, then sends a '^' marker from the last. A member that has received the marker has joined and
// has read the server's greeting.
void join_room(ConnectionSet& connections) {
  std::uint64_t marker_count = 0;
  const auto on_ready = [&](std::size_t index, std::uint32_t /*events*/) {
    marker_count += count_occurrences(connections.read_available(index), '^');
  };
  for (std::size_t index = 0; index < connections.size(); ++index) {
    connections.open_connection(index, EPOLLIN);
    if (index % 100 == 0) connections.poll(0, on_ready);
  }
  connections.send_text(connections.size() - 1, "^\n");
  connections.poll_until([&] { return marker_count == connections.size() - 1; }, on_ready);
}

}  // namespace

void run_fanout(const LoadConfig& config) {
  constexpr std::uint64_t kSenderCount = 8;
  // Flow control: the maximum number of lines that the last member has not yet received.
  constexpr std::uint64_t kMaxInFlightLineCount = 64;
  check_condition(config.connection_count > kSenderCount, "fanout has {} connections; expected more than {}",
                  config.connection_count, kSenderCount);
  ConnectionSet connections(config);
  join_room(connections);
  const std::string line = std::string(config.message_bytes - 2, 'x') + "~\n";
  std::uint64_t sent_line_count = 0;
  std::uint64_t delivered_line_count = 0;
  std::uint64_t last_member_line_count = 0;
  const auto on_ready = [&](std::size_t index, std::uint32_t /*events*/) {
    const std::uint64_t line_count = count_occurrences(connections.read_available(index), '~');
    delivered_line_count += line_count;
    if (index == connections.size() - 1) last_member_line_count += line_count;
  };
  const MeasurementWindow window(config.seconds);
  while (window.is_running()) {
    while (sent_line_count < last_member_line_count + kMaxInFlightLineCount) {
      connections.send_text(sent_line_count++ % kSenderCount, line);
    }
    connections.poll(100, on_ready);
  }
  window.report_result(delivered_line_count);
  connections.poll_until([&] { return delivered_line_count == sent_line_count * (connections.size() - 1); }, on_ready);
}

void run_merge(const LoadConfig& config) {
  ConnectionSet connections(config, std::string(config.message_bytes - 1, 'x') + "\n");
  connections.open_all_connections(EPOLLOUT);
  connections.add_descriptor(
      static_cast<int>(check_syscall(open(config.mode_argument.c_str(), O_RDONLY | O_NONBLOCK), "open")), EPOLLIN);
  std::uint64_t line_count = 0;
  const auto on_ready = [&](std::size_t index, std::uint32_t /*events*/) {
    if (index < config.connection_count) {
      connections.send_bulk(index);
    } else {
      line_count += count_occurrences(connections.read_available(index), '\n');
    }
  };
  const MeasurementWindow window(config.seconds);
  while (window.is_running()) connections.poll(100, on_ready);
  window.report_result(line_count);
  connections.disable_write_events();
  std::uint64_t sent_line_count = 0;
  for (std::size_t index = 0; index < config.connection_count; ++index) {
    sent_line_count += connections[index].sent_bytes / config.message_bytes;
  }
  connections.poll_until([&] { return line_count == sent_line_count; }, on_ready);
}

}  // namespace load
