#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/metrics/connection_collector.h"
#include "commands/common/metrics/process_sampler.h"
#include "reactor/channel/channel.h"

namespace commands::metrics {

// Reads one request, sends the response, and closes the connection.
class RequestHandler : public reactor::Handler {
 public:
  // The time for a client to send its request and read the response, or each batch of a connection list. When it
  // expires, the connection is reset.
  static constexpr reactor::Duration kRequestTimeout = std::chrono::seconds(5);

  explicit RequestHandler(const ProcessSampler& sampler) : sampler_(sampler) {}

 protected:
  // `request` is all input so far. Returns false if it is incomplete.
  virtual bool try_handle_request(std::string_view request) = 0;
  void restart_timeout();
  void write_and_close(std::string_view response);

  const ProcessSampler& sampler_;

 private:
  void on_added() override { restart_timeout(); }
  void on_read(reactor::Payload payload) override;
  void on_input_closed() override;

  std::string request_buffer_;
  bool is_request_complete_ = false;
  reactor::Timer timeout_timer_;
};

// Serves one client of the stats socket.
class StatsQueryHandler final : public RequestHandler {
 public:
  using RequestHandler::RequestHandler;

 private:
  bool try_handle_request(std::string_view request) override;
  void on_writability_changed() override { collect_next_batch(); }
  void collect_next_batch();
  void send_connections(const std::vector<ConnectionSample>& connections);

  std::optional<ConnectionCollector> collector_;
};

// Serves one HTTP client of --metrics.
class MetricsHttpHandler final : public RequestHandler {
 public:
  using RequestHandler::RequestHandler;

 private:
  bool try_handle_request(std::string_view request) override;
  void send_response(std::string_view status, std::string_view body = "Only GET /metrics is supported.\n");
};

}  // namespace commands::metrics
