#include "commands/transfer/receive.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "commands/common/net/listener.h"
#include "commands/common/text/strings.h"
#include "commands/transfer/handshake_monitor.h"
#include "commands/transfer/receiver/receiver.h"
#include "commands/transfer/sinks.h"
#include "commands/transfer/transfer_job.h"
#include "commands/transfer/transfer_options.h"

namespace commands::transfer {
namespace {

// Returns the end of the line that shows a generated key, which makes that line the sender's command.
std::string format_send_command(const reactor::AddressList& bound) {
  const reactor::SocketAddress& address = bound.front();
  if (address.family() == reactor::Family::local) return " loopcat send -U " + quote_for_shell(address.host());
  utsname system{};
  uname(&system);
  const bool is_wildcard = address == reactor::SocketAddress::any(address.family(), address.port());
  return fmt::format(" loopcat send {} {}", quote_for_shell(is_wildcard ? system.nodename : address.host()),
                     address.port());
}

std::string get_redirection_hint(const std::filesystem::path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored))
    return fmt::format("name the file, as in -o {0} or > {0}", quote_for_shell((path / "FILE").native()));
  return fmt::format("to write into it, use > {} instead of -o", quote_for_shell(path.native()));
}

// A running `loopcat receive`.
class ReceiveJob final : TransferJob {
 public:
  ReceiveJob(Runtime& runtime, const ReceiveConfig& config)
      : TransferJob(runtime, Side::receiver, config.settings, config.report),
        listener_(runtime, config.listener, nullptr, [this](reactor::Channel& channel) { add_handlers(channel); }),
        sink_(open_sink(config)),
        receiver_({runtime.loop(), *sink_, compression_pool_, make_observer()}, config.settings, generate_id()) {
    start_reporting();
  }

 private:
  std::unique_ptr<Sink> open_sink(const ReceiveConfig& config) {
    reactor::EventLoop& loop = runtime_.loop();
    if (!config.exec_command.empty()) return make_command_sink(loop, config.exec_command, make_failure_listener());
    if (config.output_path.empty()) return open_stdout_sink(loop, make_failure_listener());
    try {
      using enum reactor::PartFile::OnExisting;
      return open_file_sink(loop, config.output_path, config.overwrite ? replace : fail, make_failure_listener());
    } catch (const reactor::Error& error) {
      switch (error.code()) {
        case EEXIST: throw UsageError(fmt::format("{}; --overwrite replaces it", error.what()));
        case reactor::kNotRegularFile:
          throw UsageError(fmt::format("{}; {}", error.what(), get_redirection_hint(config.output_path)));
        case EWOULDBLOCK: throw;
        default: throw LocalIoError(error);
      }
    }
  }

  void add_handlers(reactor::Channel& channel) {
    handshake_monitor_.watch_handshake(channel);
    add_frame_handler(channel, receiver_);
  }

  TransferStatus get_status() const override { return receiver_.get_status(); }
  void close_transfer(const CommandResult& result, reactor::Task on_closed) override {
    receiver_.close(result, std::move(on_closed));
  }
  void stop_endpoint(reactor::Task on_stopped) override { sink_->stop(std::move(on_stopped)); }

  HandshakeMonitor handshake_monitor_;
  // It loads the key now, before a file is created, and binds in a later turn.
  Listener listener_;
  std::unique_ptr<Sink> sink_;
  Receiver receiver_;
};

}  // namespace

CommandHelp ReceiveParser::get_help() const {
  return {
      "Receive from 'loopcat send' into a file, stdout or a command",
      {"[OPTIONS] [HOST] PORT", "[OPTIONS] -U PATH"},
      {"Waits for one sender that has the key in LOOPCAT_PSK. Without a key, it generates one and prints the "
       "sender's command. Exit status 0 means that it has verified a checksum of the whole stream and committed it.",
       "With -o, the data goes to FILE.part, which is synced and renamed at the end. FILE.part is always a plain "
       "prefix of the data, and is kept after a failure. A later transfer of a regular file reuses it as far as "
       "it matches, and a new sender replaces one that has no connection left.",
       "With --exec, COMMAND starts once the sender is authenticated, and reads EOF only after the checksum is "
       "verified. It must read every byte and exit with status 0. If the transfer fails, it and its descendants "
       "get SIGTERM, and SIGKILL 2 s later.",
       "A port probe, a wrong key or a second sender does not end the receiver. The exit status is 4 if the "
       "output fails, and 3 if the sender or the network fails."},
      {{"Receive a file, and print the command for the sender", "loopcat receive -o backup.tar 7000"},
       {"Unpack a directory", "loopcat receive --psk-file transfer.key --exec 'tar -x' 7000"},
       {"Restore a PostgreSQL dump in one transaction",
        "loopcat receive --exec 'exec psql --single-transaction -v ON_ERROR_STOP=1 -f - shop' 7000"}}};
}

ReceiveParser::ReceiveParser() {
  add_listen_operands(options_);

  options_.begin_group("Transfer");
  const OptionHandle output = options_.add_file(
      "-o,--output", config_.output_path, "Write to FILE.part, and rename it to FILE once it is complete; - is stdout");
  const OptionHandle overwrite =
      options_.add_flag("--overwrite", config_.overwrite, "With -o, replace FILE if it exists");
  const OptionHandle exec =
      options_.add_text("--exec", "COMMAND", config_.exec_command, "Run COMMAND with /bin/sh, and write to its stdin");
  add_transfer_options(options_, Side::receiver, config_.settings, config_.report, config_.runtime);

  options_.add_conflict({exec}, output);
  options_.add_requirement({overwrite}, {output});
}

ReceiveConfig ReceiveParser::build_config(const ParsedArguments& arguments) {
  config_.listener.set_address(arguments.operands, ListenerConfig::DefaultHost::all_interfaces);
  config_.listener.format_psk_suffix = format_send_command;
  config_.runtime.opens_stats_socket_early = true;
  config_.report.has_command = !config_.exec_command.empty();
  if (config_.output_path == "-") config_.output_path.clear();
  // The status line would overwrite output on the same terminal.
  if (config_.output_path.empty() && isatty(STDOUT_FILENO) != 0 && config_.exec_command.empty())
    config_.report.no_progress = true;
  return config_;
}

void run(const ReceiveConfig& config, Runtime& runtime) { start_job<ReceiveJob>(runtime, config); }

}  // namespace commands::transfer
