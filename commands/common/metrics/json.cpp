#include "commands/common/metrics/json.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>

#include "commands/common/metrics/warnings.h"
#include "commands/common/text/format.h"
#include "reactor/base/error.h"

namespace commands::metrics {
namespace {

using Json = nlohmann::ordered_json;

// A parse error quotes the invalid token, which can be as long as the line.
constexpr std::size_t kMaxParseErrorBytes = 256;

std::string dump_line(const Json& json) { return json.dump() + "\n"; }

Json encode_value(const Metric& metric, const MetricValues& values) {
  const bool is_integer = metric.kind != MetricKind::interval && metric.unit != Unit::seconds;
  return is_integer ? Json(static_cast<std::uint64_t>(values[metric.id])) : Json(values[metric.id]);
}

Json encode_process_info(const Sample& sample) {
  return {{"pid", sample.pid},
          {"command", sample.command},
          {"uptime_seconds", sample.uptime_seconds},
          {"listening", sample.listen_addresses}};
}

Json encode_loop(const LoopSample& loop, bool includes_interval_metrics) {
  Json object{{"name", loop.name}, {"phase", loop.phase}};
  for (const Metric& metric : get_metric_definitions()) {
    if (includes_interval_metrics || metric.kind != MetricKind::interval) {
      object[std::string(metric.key)] = encode_value(metric, loop.values);
    }
  }
  return object;
}

// A flat array of pairs: the bucket's upper bound in nanoseconds, then its count.
Json encode_histogram(const reactor::HistogramSnapshot& histogram) {
  Json array = Json::array();
  for (const auto& [upper_bound, count] : histogram.buckets()) {
    array.push_back(upper_bound.count());
    array.push_back(count);
  }
  return array;
}

Json encode_connection_array(const std::vector<ConnectionSample>& connections) {
  Json array = Json::array();
  for (const ConnectionSample& connection : connections) {
    const auto& round_trip_seconds = connection.round_trip_seconds;
    array.push_back({{"peer", connection.peer_address},
                     {"loop", connection.loop_name},
                     {"age_seconds", connection.age_seconds},
                     {"bytes_in", connection.bytes_in},
                     {"bytes_out", connection.bytes_out},
                     {"queued_bytes", connection.queued_bytes},
                     {"unacknowledged_bytes", connection.unacknowledged_bytes},
                     {"round_trip_seconds", round_trip_seconds ? Json(*round_trip_seconds) : Json()}});
  }
  return array;
}

// The decoders read input from another process, so they escape strings and clamp numbers.

std::string decode_string(const Json& json) { return escape_control_characters(json.get_ref<const std::string&>()); }
double decode_number(const Json& json) { return std::clamp(json.get<double>(), 0.0, 1e18); }
std::uint64_t decode_count(const Json& json) { return static_cast<std::uint64_t>(decode_number(json)); }

std::vector<std::string> decode_strings(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& item : array) strings.push_back(decode_string(item));
  return strings;
}

ConnectionSample decode_connection(const Json& object) {
  const Json& round_trip = object.at("round_trip_seconds");
  return {.loop_name = decode_string(object.at("loop")),
          .peer_address = decode_string(object.at("peer")),
          .age_seconds = decode_number(object.at("age_seconds")),
          .bytes_in = decode_count(object.at("bytes_in")),
          .bytes_out = decode_count(object.at("bytes_out")),
          .queued_bytes = decode_count(object.at("queued_bytes")),
          .unacknowledged_bytes = decode_count(object.at("unacknowledged_bytes")),
          .round_trip_seconds = round_trip.is_null() ? std::nullopt : std::optional(decode_number(round_trip))};
}

reactor::HistogramSnapshot decode_histogram(const Json& array) {
  reactor::HistogramSnapshot histogram;
  for (std::size_t index = 0; index < array.size(); index += 2) {
    histogram.add(reactor::Duration(decode_count(array.at(index))), decode_count(array.at(index + 1)));
  }
  return histogram;
}

LoopSample decode_loop(const Json& object) {
  LoopSample loop{.name = decode_string(object.at("name")),
                  .phase = decode_string(object.at("phase")),
                  .turn_durations = decode_histogram(object.at("turn_lengths"))};
  for (const Metric& metric : get_metric_definitions()) {
    // A server that runs an older version may lack some metrics.
    const auto value = object.find(metric.key);
    if (value != object.end()) loop.values[metric.id] = decode_number(*value);
  }
  return loop;
}

}  // namespace

std::string format_json(const Report& report) {
  Json object = encode_process_info(report.current);
  object["interval_seconds"] = report.interval_seconds;
  for (const Metric& metric : get_metric_definitions()) {
    const bool is_additive = metric.unit == Unit::count || metric.unit == Unit::bytes;
    if (is_additive) object[std::string(metric.key)] = encode_value(metric, report.total.values);
  }
  object["warnings"] = find_warnings(report);
  object["loops"] = Json::array();
  for (const LoopSample& loop : report.current.loops) {
    object["loops"].push_back(encode_loop(loop, /*includes_interval_metrics=*/true));
  }
  if (report.current.connections) {
    object["connections"] = encode_connection_array(*report.current.connections);
    object["silent_loops"] = report.current.unresponsive_loops;
  }
  return dump_line(object);
}

std::string encode_connections(const std::vector<ConnectionSample>& connections) {
  return dump_line(encode_connection_array(connections));
}

std::string encode_sample(const Sample& sample) {
  Json object = encode_process_info(sample);
  object["silent_loops"] = sample.unresponsive_loops;
  Json& loops = object["loops"] = Json::array();
  for (const LoopSample& loop : sample.loops) {
    loops.push_back(encode_loop(loop, /*includes_interval_metrics=*/false));
    loops.back()["turn_lengths"] = encode_histogram(loop.turn_durations);
  }
  return dump_line(object);
}

bool decode_response_line(std::string_view line, Sample& sample) {
  try {
    const Json json = Json::parse(line);
    if (json.is_array()) {
      if (!sample.connections) sample.connections.emplace();
      for (const Json& item : json) sample.connections->push_back(decode_connection(item));
      return false;
    }
    sample.pid = static_cast<int>(decode_count(json.at("pid")));
    sample.command = decode_string(json.at("command"));
    sample.uptime_seconds = decode_number(json.at("uptime_seconds"));
    sample.listen_addresses = decode_strings(json.at("listening"));
    sample.unresponsive_loops = decode_strings(json.at("silent_loops"));
    for (const Json& item : json.at("loops")) sample.loops.push_back(decode_loop(item));
    return true;
  } catch (const Json::exception& error) {
    const std::string_view reason = std::string_view(error.what()).substr(0, kMaxParseErrorBytes);
    throw reactor::Error("invalid stats response: " + escape_control_characters(reason), EPROTO);
  }
}

}  // namespace commands::metrics
