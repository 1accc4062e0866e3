// Modes that make request-response round trips.

#include <openssl/ssl.h>
#include <unistd.h>

#include <future>
#include <memory>
#include <span>

#include "measurement_window.h"
#include "modes.h"

namespace load {
namespace {

void run_round_trips(const LoadConfig& config, bool reconnect) {
  ConnectionSet connections(config);
  connections.open_all_connections(EPOLLIN);
  std::uint64_t round_trip_count = 0;
  const MeasurementWindow window(config.seconds);
  for (std::size_t index = 0; index < connections.size(); ++index) {
    connections.send_message(index, config.message_bytes);
  }
  while (window.is_running()) {
    connections.poll(100, [&](std::size_t index, std::uint32_t /*events*/) {
      connections.read_and_verify(index);
      if (connections[index].received_bytes < connections[index].sent_bytes) return;
      ++round_trip_count;
      if (reconnect) connections.open_connection(index, EPOLLIN);
      connections.send_message(index, config.message_bytes);
    });
  }
  window.report_result(round_trip_count);
}

void run_tls_round_trip(const LoadConfig& config, SSL_CTX* context) {
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context), SSL_free);
  BIO* socket = BIO_new_socket(connect_to_server(config.server, SOCK_STREAM), BIO_CLOSE);
  SSL_set_bio(tls.get(), socket, socket);
  const int result = SSL_connect(tls.get());
  check_condition(result == 1, "TLS handshake failed: SSL_connect returned {}; expected 1", result);
  const std::string message(config.message_bytes, 'x');
  std::string reply(config.message_bytes, '\0');
  const auto size = static_cast<int>(config.message_bytes);
  const int sent_bytes = SSL_write(tls.get(), message.data(), size);
  check_condition(sent_bytes == size, "SSL_write returned {}; expected {}", sent_bytes, size);
  const int received_bytes = SSL_read(tls.get(), reply.data(), size);
  check_condition(received_bytes == size, "SSL_read returned {}; expected {}", received_bytes, size);
  check_condition(reply == message, "the {} bytes echoed differ from the bytes sent", size);
  SSL_shutdown(tls.get());
}

}  // namespace

void run_pingpong(const LoadConfig& config) { run_round_trips(config, false); }
void run_churn(const LoadConfig& config) { run_round_trips(config, true); }

void run_handshake(const LoadConfig& config) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  // The key exchange group dominates the cost, so do not let the system's OpenSSL configuration select it.
  check_condition(SSL_CTX_set1_groups_list(context.get(), "P-256") == 1, "OpenSSL does not support the group P-256");
  const MeasurementWindow window(config.seconds);
  std::vector<std::future<std::uint64_t>> clients(config.connection_count);
  for (auto& client : clients) {
    client = std::async(std::launch::async, [&] {
      std::uint64_t handshake_count = 0;
      for (; window.is_running(); ++handshake_count) run_tls_round_trip(config, context.get());
      return handshake_count;
    });
  }
  std::uint64_t total_handshake_count = 0;
  for (auto& client : clients) total_handshake_count += client.get();
  window.report_result(total_handshake_count);
}

void run_idle(const LoadConfig& config) {
  ConnectionSet connections(config);
  const MeasurementWindow window(config.seconds);
  for (std::size_t index = 0; index < connections.size(); ++index) {
    connections.open_connection(index, EPOLLIN);
    connections.send_message(index, config.message_bytes);
    connections.poll_until(
        [&] { return connections[index].received_bytes == config.message_bytes; },
        [&](std::size_t ready_index, std::uint32_t /*events*/) { connections.read_and_verify(ready_index); });
  }
  window.report_result(connections.size());
}

void run_datagram(const LoadConfig& config) {
  constexpr unsigned kBatchSize = 32;
  ConnectionSet connections(config);
  connections.open_all_connections(EPOLLIN, SOCK_DGRAM);
  std::string message(config.message_bytes, 'x');
  std::string reply(config.message_bytes + 1, '\0');
  iovec send_buffer{message.data(), message.size()};
  iovec receive_buffer{reply.data(), reply.size()};
  std::vector outgoing(kBatchSize, mmsghdr{{nullptr, 0, &send_buffer, 1, nullptr, 0, 0}, 0});
  std::vector incoming(kBatchSize, mmsghdr{{nullptr, 0, &receive_buffer, 1, nullptr, 0, 0}, 0});
  std::uint64_t echo_count = 0;
  const MeasurementWindow window(config.seconds);
  for (bool received_any = false; window.is_running();) {
    // Send a full batch at the start, and after a poll timeout, which means that all datagrams were dropped.
    for (std::size_t index = 0; !received_any && index < connections.size(); ++index) {
      check_syscall(sendmmsg(connections[index].fd, outgoing.data(), kBatchSize, 0), "sendmmsg");
    }
    received_any = connections.poll(20, [&](std::size_t index, std::uint32_t /*events*/) {
      const std::size_t count =
          check_syscall(recvmmsg(connections[index].fd, incoming.data(), kBatchSize, 0, nullptr), "recvmmsg");
      for (const mmsghdr& datagram : std::span(incoming).first(count)) {
        check_condition(datagram.msg_len == config.message_bytes, "echoed datagram has {} bytes; expected {}",
                        datagram.msg_len, config.message_bytes);
      }
      check_condition(reply.starts_with(message), "the {} bytes echoed differ from the bytes sent",
                      config.message_bytes);
      echo_count += count;
      check_syscall(sendmmsg(connections[index].fd, outgoing.data(), static_cast<unsigned>(count), 0), "sendmmsg");
    });
  }
  window.report_result(echo_count);
}

}  // namespace load
