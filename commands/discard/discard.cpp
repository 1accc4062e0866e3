#include "commands/discard/discard.h"

#include "commands/common/net/server.h"

namespace commands {
namespace {

// Drops all input. With ReadMode::discard, the kernel does so without copying the bytes.
class DiscardHandler final : public reactor::Handler {
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_input_closed() override { close(reactor::CloseMode::flush); }
};

}  // namespace

CommandHelp DiscardParser::get_help() const {
  return {"Read and discard everything that each client sends (RFC 863)",
          {"[OPTIONS] [HOST] PORT"},
          {"Serves any number of clients concurrently, and never sends data. Use it as the receiver when you measure "
           "a sender's throughput."},
          {{"Measure the time to send 1 GB over loopback",
            "loopcat discard 127.0.0.1 7000 &\n"
            "time head -c 1GB /dev/zero | loopcat connect 127.0.0.1 7000"},
           {"Log each client's address and byte count", "loopcat discard -v 7000"}}};
}

DiscardConfig DiscardParser::build_config(const ParsedArguments& arguments) {
  server_.finalize_config(arguments.operands);
  return config_;
}

void run(const DiscardConfig& config, Runtime& runtime) {
  runtime.make_owned<Server>(runtime, config.server,
                             [](reactor::Channel& channel) { channel.add_last<DiscardHandler>(); });
}

}  // namespace commands
