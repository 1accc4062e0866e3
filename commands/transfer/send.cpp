#include "commands/transfer/send.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "commands/common/net/connector.h"
#include "commands/common/text/strings.h"
#include "commands/transfer/sender/sender.h"
#include "commands/transfer/sources.h"
#include "commands/transfer/transfer_job.h"
#include "commands/transfer/transfer_options.h"

namespace commands::transfer {
namespace {

// A chunk that waits in one socket cannot move to a faster stream, so the kernel holds little more than it is sending.
constexpr int kMaxUnsentBytes = 128 * 1024;

// A running `loopcat send`.
class SendJob final : TransferJob {
 public:
  SendJob(Runtime& runtime, const SendConfig& config)
      : TransferJob(runtime, Side::sender, config.settings, config.report),
        config_(config),
        connector_(config.connector),
        source_(open_source()),
        sender_({runtime.loop(), *source_, compression_pool_, std::bind_front(&SendJob::start_connect, this),
                 std::bind_front(&SendJob::describe_connect_failure, this), make_observer()},
                config.settings, generate_id()) {
    start_reporting();
  }

 private:
  std::unique_ptr<Source> open_source() {
    if (!config_.exec_command.empty()) {
      return make_command_source(runtime_.loop(), config_.exec_command, make_failure_listener());
    }
    try {
      return open_file_source(runtime_.loop(), config_.path, make_failure_listener());
    } catch (const reactor::Error& error) {
      if (error.code() != EISDIR) throw LocalIoError(error);
      const std::string directory = config_.path.empty() ? "DIR" : quote_for_shell(config_.path);
      throw UsageError(fmt::format("{}; send a directory with --exec {}, and receive it with --exec 'tar -x'",
                                   error.what(), quote_for_shell("tar -c " + directory)));
    }
  }

  std::string describe_connect_failure(const reactor::Error& error) const {
    const bool is_reset = reactor::is_connection_reset(error.code());
    return Connector::describe_failure(config_.target, error) +
           (is_reset ? "; check the port, and the receiver's --allow" : "");
  }

  std::shared_ptr<void> start_connect(reactor::Callback<void(reactor::Result<>)> on_done) {
    return connector_.connect(runtime_.loop(), config_.target,
                              [this, on_done = std::move(on_done)](const auto& channel) mutable {
                                if (channel) add_frame_handler(**channel, sender_);
                                on_done(channel.transform([](reactor::Channel* /*channel*/) {}));
                              });
  }

  TransferStatus get_status() const override { return sender_.get_status(); }
  void close_transfer(const CommandResult& result, reactor::Task on_closed) override {
    sender_.close(result, std::move(on_closed));
  }
  void stop_endpoint(reactor::Task on_stopped) override { source_->stop(std::move(on_stopped)); }

  const SendConfig& config_;
  Connector connector_;
  std::unique_ptr<Source> source_;
  Sender sender_;
};

}  // namespace

CommandHelp SendParser::get_help() const {
  return {"Send a file, stdin or a command's output to 'loopcat receive'",
          {"[OPTIONS] HOST PORT [FILE]", "[OPTIONS] -U PATH [FILE]"},
          {"Sends FILE, stdin or the output of --exec, encrypted with the key in LOOPCAT_PSK. Exit status 0 means that "
           "the receiver has verified a checksum of the whole stream and committed it. If the network fails, the "
           "transfer continues on new connections, from a pipe too.",
           "The sender reconnects after a reset, or after 10 s without an answer. A regular file that is sent to "
           "'receive -o' also resumes in a later run, as far as the partial copy matches it. A file whose size or "
           "modification time changes during the transfer is a failure.",
           "A pipe does not tell whether its writer has failed, so prefer --exec: the stream is then committed only if "
           "COMMAND exits with status 0. COMMAND starts once the receiver has accepted the sender.",
           "The exit status is 1 if no receiver accepts the sender, 4 if the source fails, and 3 if the receiver or "
           "the network fails."},
          {{"Copy a file",
            "export LOOPCAT_PSK=$(openssl rand -hex 16)\n"
            "loopcat receive -o received.tar 127.0.0.1 7000 &\nloopcat send 127.0.0.1 7000 backup.tar"},
           {"Copy a directory to 'loopcat receive --exec \"tar -x\" 7000'",
            "loopcat send --psk-file transfer.key --exec 'tar -c photos' 192.0.2.7 7000"},
           {"Replicate a ZFS snapshot at no more than 20 MiB/s, and outlast an outage of one hour",
            "loopcat send --limit-rate 20M --retry 1h --exec 'zfs send tank/db@now' 192.0.2.7 7000"}}};
}

SendParser::SendParser() {
  options_.add_operand({"HOST", "The receiver's host name or IP address; HOST:PORT and [::1]:PORT work too",
                        CompletionHint::hosts_or_paths});
  options_.add_operand({"PORT", "A port number or a service name", CompletionHint::services});
  options_.add_operand(
      {"FILE", "The file to send; by default, or with -, stdin", CompletionHint::files, Operand::Arity::optional});

  options_.begin_group("Transfer");
  options_.add_text("--exec", "COMMAND", config_.exec_command, "Run COMMAND with /bin/sh, and send its stdout");
  options_
      .add_number("--streams", config_.settings.stream_count, 1, kMaxStreamCount,
                  fmt::format("Use N parallel connections, from 1 to {}", kMaxStreamCount))
      .set_default_text("as many as raise the throughput");
  options_.add_choice("--compress", "WHEN", compression_, {"auto", "always", "never"},
                      "Compress with zstd; auto does so only while that is faster");
  retry_ = add_transfer_options(options_, Side::sender, config_.settings, config_.report, config_.runtime);
}

SendConfig SendParser::build_config(const ParsedArguments& arguments) {
  const Operands& operands = arguments.operands;
  ConnectorConfig& connector = config_.connector;
  // HOST:PORT has one colon outside brackets, and an IPv6 address has several.
  const bool is_one_operand = !operands.empty() && (connector.transport.unix_socket || operands[0].contains("]:") ||
                                                    std::ranges::count(operands[0], ':') == 1);
  const std::size_t address_count = std::min(is_one_operand ? 1UZ : 2UZ, operands.size());
  check_operand_count(operands, address_count + 1);
  connector_.finalize_config();
  config_.target = connector.parse_target(operands | std::views::take(address_count) | std::ranges::to<Operands>());
  if (operands.size() > address_count) {
    if (!config_.exec_command.empty()) throw UsageError("--exec cannot be used with the file " + operands.back());
    if (operands.back().empty()) throw UsageError("FILE is empty; expected a file name, or - for stdin");
    if (operands.back() != "-") config_.path = operands.back();
  }
  config_.report.has_command = !config_.exec_command.empty();
  // The status line would overwrite what the user types.
  if (config_.path.empty() && !config_.report.has_command && isatty(STDIN_FILENO) != 0)
    config_.report.no_progress = true;
  config_.settings.retries_unknown_host = retry_.is_set();
  connector.set_timeout(kSilenceTimeout);
  connector.transport.max_unsent_bytes = kMaxUnsentBytes;
  if (compression_ != "auto") {
    config_.settings.compression = compression_ == "always" ? CompressionMode::always : CompressionMode::never;
  }
  return config_;
}

void run(const SendConfig& config, Runtime& runtime) { start_job<SendJob>(runtime, config); }

}  // namespace commands::transfer
