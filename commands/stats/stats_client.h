#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

#include "commands/common/metrics/sample.h"
#include "reactor/base/non_copyable.h"
#include "reactor/bootstrap/client_bootstrap.h"

namespace commands::stats {

// Requests one sample from one process. The destructor cancels the request.
class StatsClient : reactor::NonCopyable {
 public:
  // Restarts after each line of the response.
  static constexpr reactor::Duration kResponseTimeout = std::chrono::milliseconds(1500);
  static constexpr std::size_t kMaxLineBytes = 64 << 20;

  using ResultCallback = reactor::Callback<void(const reactor::Result<metrics::Sample>&)>;

  // `listener` is called once, never inside this constructor. It may destroy the client.
  StatsClient(reactor::EventLoop& loop, reactor::Endpoint endpoint, bool includes_connections, ResultCallback listener);
  ~StatsClient() { close_channel(); }

 private:
  class ResponseHandler;

  void send_query(reactor::Channel& channel, std::string_view query);
  void restart_timeout();
  void on_response_line(std::string_view line);
  void complete_request(const reactor::Result<metrics::Sample>& result);
  void close_channel();

  reactor::EventLoop& loop_;
  const reactor::Endpoint endpoint_;
  ResultCallback listener_;
  reactor::ClientBootstrap bootstrap_{loop_, {}};
  // Not a ChannelHandle: that is null between the close and on_inactive(), when the destructor must still be able to
  // remove the handler.
  ResponseHandler* handler_ = nullptr;
  metrics::Sample sample_;
  reactor::Timer timeout_timer_;
};

}  // namespace commands::stats
