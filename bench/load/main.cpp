// The load generator. It shares no code with loopcat and verifies the server's responses.

#include <arpa/inet.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <map>

#include "modes.h"

namespace load {
namespace {

void run_load(const std::vector<std::string>& arguments) {
  const std::map<std::string, void (*)(const LoadConfig&)> modes{
      {"pingpong", run_pingpong}, {"churn", run_churn},   {"handshake", run_handshake}, {"idle", run_idle},
      {"datagram", run_datagram}, {"stream", run_stream}, {"sink", run_sink},           {"paced", run_paced},
      {"fanout", run_fanout},     {"merge", run_merge}};
  check_condition(arguments.size() >= 7 && modes.contains(arguments[1]),
                  "usage: load MODE IPV4 PORT CONNECTIONS BYTES SECONDS [MODE_ARGUMENT]");
  LoadConfig config{.server = {AF_INET, htons(static_cast<std::uint16_t>(std::stoul(arguments[3]))), {}, {}},
                    .connection_count = std::stoul(arguments[4]),
                    .message_bytes = std::stoul(arguments[5]),
                    .seconds = std::stod(arguments[6]),
                    .mode_argument = arguments.size() > 7 ? arguments[7] : ""};
  check_condition(inet_pton(AF_INET, arguments[2].c_str(), &config.server.sin_addr) == 1,
                  "invalid host '{}'; expected an IPv4 address", arguments[2]);
  std::signal(SIGPIPE, SIG_IGN);
  alarm(static_cast<unsigned>(config.seconds) + 120);  // SIGALRM terminates a run that hangs.
  modes.at(arguments[1])(config);
}

}  // namespace
}  // namespace load

int main(int argc, char** argv) {
  try {
    load::run_load({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "load: " << error.what() << '\n';
    return 1;
  }
}
