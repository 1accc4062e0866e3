#include "commands/serve_echo/serve_echo.h"

#include "commands/common/net/server.h"
#include "reactor/handlers/echo_handler.h"

namespace commands {

CommandHelp ServeEchoParser::get_help() const {
  return {"Send back everything that each client sends (RFC 862)",
          {"[OPTIONS] [HOST] PORT"},
          {"Serves any number of clients concurrently, and sends each client's bytes back unchanged. A client that "
           "half-closes still receives its remaining data. While a client does not read, the server does not read from "
           "it.",
           "With -u, it sends each datagram back to its sender, from the address that received it. It ignores senders "
           "on ports below 1024 or on its own port number, so that two servers cannot be made to echo to each other "
           "forever."},
          {{"Serve on loopback, and test the server",
            "loopcat serve-echo 127.0.0.1 7000 &\n"
            "echo hello | loopcat connect 127.0.0.1 7000"},
           {"Serve one subnet, and reset clients that are idle for a minute",
            "loopcat serve-echo --allow 10.0.0.0/8 --idle-timeout 1m 7000"}}};
}

ServeEchoConfig ServeEchoParser::build_config(const ParsedArguments& arguments) {
  server_.finalize_config(arguments.operands);
  config_.server.listen.replies_to_datagrams = true;
  return config_;
}

void run(const ServeEchoConfig& config, Runtime& runtime) {
  runtime.make_owned<Server>(runtime, config.server,
                             [](reactor::Channel& channel) { channel.add_last<reactor::EchoHandler>(); });
}

}  // namespace commands
