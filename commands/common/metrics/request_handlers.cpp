#include "commands/common/metrics/request_handlers.h"

#include <fmt/format.h>

#include "commands/common/metrics/json.h"
#include "commands/common/metrics/prometheus.h"
#include "commands/common/metrics/requests.h"

namespace commands::metrics {

void RequestHandler::restart_timeout() {
  timeout_timer_ = loop().schedule(kRequestTimeout, [this] { channel().close(reactor::CloseMode::reset); });
}

void RequestHandler::on_read(reactor::Payload payload) {
  if (is_request_complete_) return;
  request_buffer_ += payload.view();
  is_request_complete_ = try_handle_request(request_buffer_);
  if (is_request_complete_) set_reading(false);
}

void RequestHandler::on_input_closed() {
  if (!is_request_complete_) close(reactor::CloseMode::flush);
}

void RequestHandler::write_and_close(std::string_view response) {
  write(response);
  close(reactor::CloseMode::flush);
}

bool StatsQueryHandler::try_handle_request(std::string_view request) {
  switch (parse_query(request)) {
    case Query::incomplete: return false;
    case Query::invalid: channel().close(reactor::CloseMode::reset); break;
    case Query::sample: write_and_close(encode_sample(sampler_.take_sample())); break;
    case Query::connections:
      collector_.emplace(loop(), sampler_.get_loops(), [this](const std::vector<ConnectionSample>& connections) {
        channel().run_guarded([&] { send_connections(connections); });
      });
      // The response always starts with an array, even if no loop has connections.
      send_connections({});
      break;
  }
  return true;
}

// Back-pressure: collection pauses while the client is not reading.
void StatsQueryHandler::collect_next_batch() {
  if (collector_ && is_writable()) collector_->start_next_round();
}

void StatsQueryHandler::send_connections(const std::vector<ConnectionSample>& connections) {
  restart_timeout();
  write(std::string_view(encode_connections(connections)));
  if (!collector_->is_complete()) return collect_next_batch();
  Sample sample = sampler_.take_sample();
  sample.unresponsive_loops = collector_->unresponsive_loops();
  write_and_close(encode_sample(sample));
}

bool MetricsHttpHandler::try_handle_request(std::string_view request) {
  switch (parse_http_request(request)) {
    case HttpRequest::incomplete: return false;
    case HttpRequest::invalid: send_response("400 Bad Request"); break;
    case HttpRequest::too_large: send_response("431 Request Header Fields Too Large"); break;
    case HttpRequest::not_found: send_response("404 Not Found"); break;
    // The method may be HEAD, whose response must have no body.
    case HttpRequest::method_not_allowed: send_response("405 Method Not Allowed", ""); break;
    case HttpRequest::metrics: send_response("200 OK", format_prometheus({sampler_.take_sample()})); break;
  }
  return true;
}

void MetricsHttpHandler::send_response(std::string_view status, std::string_view body) {
  write_and_close(
      fmt::format("HTTP/1.1 {}\r\n"
                  "Allow: GET\r\n"
                  "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: {}\r\n"
                  "Connection: close\r\n\r\n{}",
                  status, body.size(), body));
}

}  // namespace commands::metrics
