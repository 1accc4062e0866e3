#include "commands/stats/stats_client.h"

#include <fmt/format.h>

#include <cassert>
#include <cerrno>
#include <string>
#include <utility>

#include "commands/common/metrics/json.h"
#include "commands/common/metrics/requests.h"
#include "commands/common/text/format.h"
#include "reactor/handlers/line_decoder.h"

namespace commands::stats {

using reactor::Error;

// Passes the response lines and the close event to the client.
class StatsClient::ResponseHandler final : public reactor::Handler {
 public:
  explicit ResponseHandler(StatsClient& client) : client_(client) {}

 private:
  void on_read(reactor::Payload payload) override { client_.on_response_line(payload.view()); }
  void on_input_closed() override { close(reactor::CloseMode::flush); }
  void on_inactive(const Error* error) override {
    client_.complete_request(std::unexpected(error ? *error : Error("EOF before the end of the stats response")));
  }

  StatsClient& client_;
};

StatsClient::StatsClient(reactor::EventLoop& loop, reactor::Endpoint endpoint, bool includes_connections,
                         ResultCallback listener)
    : loop_(loop), endpoint_(std::move(endpoint)), listener_(std::move(listener)) {
  assert(loop.in_event_loop());
  restart_timeout();
  const std::string_view query = includes_connections ? metrics::kConnectionsQuery : metrics::kSampleQuery;
  bootstrap_.connect(endpoint_).add_listener([this, query](const reactor::Result<reactor::Channel*>& channel) {
    if (!channel) return complete_request(std::unexpected(channel.error()));
    send_query(**channel, query);
  });
}

void StatsClient::send_query(reactor::Channel& channel, std::string_view query) {
  channel.add_last<reactor::LineDecoder>(kMaxLineBytes, [&channel] {
    channel.fail(Error("stats response has a line longer than " + format_bytes(kMaxLineBytes)));
  });
  handler_ = &channel.add_last<ResponseHandler>(*this);
  channel.write(std::string_view(fmt::format("{}\n", query)));
}

void StatsClient::restart_timeout() {
  timeout_timer_ = loop_.schedule(kResponseTimeout, [this] {
    const std::string message =
        fmt::format("stats request to {} timed out after {}; the process may be stopped",
                    escape_control_characters(endpoint_.host), format_duration(kResponseTimeout));
    complete_request(std::unexpected(Error(message, ETIMEDOUT)));
  });
}

// An invalid line throws, which fails the channel and completes the request through on_inactive().
void StatsClient::on_response_line(std::string_view line) {
  const bool is_last_line = metrics::decode_response_line(line, sample_);
  if (is_last_line) {
    complete_request(std::move(sample_));
  } else {
    restart_timeout();
  }
}

void StatsClient::complete_request(const reactor::Result<metrics::Sample>& result) {
  close_channel();
  timeout_timer_.cancel();
  if (ResultCallback listener = std::exchange(listener_, nullptr)) listener(result);
}

void StatsClient::close_channel() {
  if (ResponseHandler* handler = std::exchange(handler_, nullptr)) {
    handler->remove();
    handler->channel().close(reactor::CloseMode::reset);
  }
}

}  // namespace commands::stats
