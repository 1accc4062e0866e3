#include "commands/bench/bench.h"

#include <fmt/core.h>

#include "commands/bench/load_runner.h"
#include "commands/common/runtime/runtime_options.h"
#include "commands/common/session/service_options.h"

namespace commands::bench {
namespace {

constexpr std::size_t kMaxMessageBytes = 256U << 20;
// Each datagram starts with its sequence number.
constexpr std::size_t kMinDatagramBytes = sizeof(std::uint64_t);

std::size_t get_default_message_size(const LoadConfig& load) {
  if (load.mode == Mode::roundtrip) return 64;
  return load.uses_datagrams ? 1200 : 256 * 1024;
}

}  // namespace

CommandHelp BenchParser::get_help() const {
  return {
      "Measure the latency or throughput of an echo or discard server",
      {"[OPTIONS] HOST PORT", "[OPTIONS] -U PATH"},
      {"In roundtrip mode, each connection keeps one message in flight. In stream mode, it sends and reads the echo as "
       "fast as possible, and in sink mode it only sends. Every echoed byte is verified, and the exit status is 3 if "
       "one differs.",
       "Without --rate, a slow reply also delays the following messages, and their waiting time is not measured. With "
       "--rate, latency is measured from the scheduled start of each round trip, and a round trip that never started "
       "is recorded with its waiting time so far. Percentiles are accurate to 3 percent, and rounded up.",
       "With -u, a datagram without a reply after 0.5 s counts as lost. With --rate as well, each datagram is sent on "
       "schedule, without waiting for the previous reply. In sink mode there are no replies, so the result is the send "
       "rate, and delivery is unknown."},
      {{"Measure round trips on 50 connections",
        "loopcat serve-echo 127.0.0.1 7000 &\nloopcat bench --connections 50 --duration 1 127.0.0.1 7000"},
       {"Measure latency at a constant 10,000 round trips per second",
        "loopcat bench --rate 10000 --connections 20 --json 192.0.2.7 7000"},
       {"Measure a link's throughput against loopcat discard", "loopcat bench --mode sink 192.0.2.7 7000"}}};
}

BenchParser::BenchParser() {
  LoadConfig& load = config_.load;
  options_.add_operand({"HOST", "A host name or an IP address", CompletionHint::hosts_or_paths});
  options_.add_operand({"PORT", "A port number or a service name", CompletionHint::services});

  options_.begin_group("Load");
  options_.add_choice("--mode", "MODE", mode_name_, {"roundtrip", "stream", "sink"},
                      "The traffic pattern of each connection");
  options_.add_number("--connections", load.connection_count, 1, 1'000'000, "Use N concurrent connections");
  options_.add_size("--size", load.message_bytes, kMaxMessageBytes, "Send messages of SIZE bytes")
      .set_default_text("64 for round trips, else 256k, or 1200 with -u");
  options_.add_time("--duration", load.duration, "Generate load for TIME");
  options_.add_number("--rate", load.rate, 1, 100'000'000,
                      "Start N round trips per second in total, even if replies are late");
  options_.add_flag("--json", config_.json, "Print the result as one JSON object");

  options_.begin_group(kConnectingGroup);
  connector_.add_timeout_option(options_, "Time out if opening a connection takes TIME; 0 is no limit");
  add_runtime_options(options_, config_.runtime);
}

BenchConfig BenchParser::build_config(const ParsedArguments& arguments) {
  connector_.finalize_config();
  config_.target = config_.connector.parse_target(arguments.operands);

  LoadConfig& load = config_.load;
  load.mode = mode_name_ == "stream" ? Mode::stream : mode_name_ == "sink" ? Mode::sink : Mode::roundtrip;
  load.uses_datagrams = config_.connector.transport.udp;
  if (load.message_bytes == 0) load.message_bytes = get_default_message_size(load);
  if (load.rate > 0 && load.mode != Mode::roundtrip) throw UsageError("--rate requires --mode roundtrip");
  if (load.duration == reactor::Duration::zero()) throw UsageError("--duration is 0; expected a positive time");
  if (load.uses_datagrams &&
      (load.message_bytes < kMinDatagramBytes || load.message_bytes > ServiceConfig::kMaxDatagramBytes)) {
    throw UsageError(
        fmt::format("--size is {}; expected {} to {} bytes with -u, where each datagram holds a sequence number",
                    load.message_bytes, kMinDatagramBytes, ServiceConfig::kMaxDatagramBytes));
  }
  return config_;
}

void run(const BenchConfig& config, Runtime& runtime) { runtime.make_owned<LoadRunner>(runtime, config); }

}  // namespace commands::bench
