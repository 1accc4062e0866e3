#include "reactor/bootstrap/server_bootstrap.h"

#include <netinet/tcp.h>

#include "tests/support/sockets.h"
#include "tests/unit/reactor/bootstrap/bootstrap_fixture.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

class ServerBootstrapTest : public BootstrapTest {
 protected:
  // The server sends each client the name of the connection's loop.
  SocketAddress start_server(ServerSettings settings = {}) {
    settings.initializer = [](Channel& channel) { channel.write(std::string_view(channel.loop().name())); };
    return wait_for_result(server.emplace(loop, settings).bind({.host = "127.0.0.1"})).front();
  }

  std::string receive_loop_name(const UniqueFd& client) {
    run_until(loop, [&] { return wait_for_input(client); });
    return receive_text(client, 4);
  }

  // Finds the server's socket among this process's descriptors, and reads an option. A listener has no peer.
  template <class T = int>
  static T get_server_socket_option(const SocketAddress& local, const SocketAddress& peer, int level, int name) {
    for (int fd = 0; fd < FD_SETSIZE; ++fd) {
      const UniqueFd candidate(dup(fd));
      if (!candidate || get_local_address(candidate) != local || get_peer_address(candidate) != peer) continue;
      T value{};
      socklen_t size = sizeof value;
      check_syscall(getsockopt(fd, level, name, &value, &size));
      return value;
    }
    throw Error("no such socket");
  }

  std::optional<ServerBootstrap> server;
  EventLoopGroup workers{2, {.name = "io"}};
};

TEST_F(ServerBootstrapTest, DispatchesToWorkersRoundRobin) {
  const SocketAddress address = start_server({.workers = &workers});
  for (const char* name : {"io-1", "io-2", "io-1"}) EXPECT_EQ(receive_loop_name(connect_to(address)), name);
}

TEST_F(ServerBootstrapTest, UsesBossLoopWithoutWorkers) {
  EXPECT_EQ(receive_loop_name(connect_to(start_server())), "boss");
}

TEST_F(ServerBootstrapTest, AppliesSocketOptionsToAcceptedSockets) {
  for (const bool is_enabled : {true, false}) {
    const SocketAddress address = start_server({.socket = {.no_delay = is_enabled, .keepalive = is_enabled}});
    const UniqueFd client = connect_to(address);
    receive_loop_name(client);
    EXPECT_EQ(get_server_socket_option(address, get_local_address(client), IPPROTO_TCP, TCP_NODELAY), is_enabled);
    EXPECT_EQ(get_server_socket_option(address, get_local_address(client), SOL_SOCKET, SO_KEEPALIVE), is_enabled);
  }
}

TEST_F(ServerBootstrapTest, AppliesBacklog) {
  // For a listener, Linux reports the backlog in tcpi_sacked.
  EXPECT_EQ(get_server_socket_option<tcp_info>(start_server({.backlog = 7}), {}, IPPROTO_TCP, TCP_INFO).tcpi_sacked, 7);
}

TEST_F(ServerBootstrapTest, BindsRepeatedlyButFailsOnPortInUse) {
  const SocketAddress first = start_server();
  const SocketAddress second = wait_for_result(server->bind({.host = "127.0.0.1"})).front();
  EXPECT_THROW(wait_for_result(server->bind({.host = "127.0.0.1", .port = first.port()})), Error);
  EXPECT_EQ(receive_loop_name(connect_to(first)), "boss");
  EXPECT_EQ(receive_loop_name(connect_to(second)), "boss");
}

TEST_F(ServerBootstrapTest, LeavesClientsInBacklogWhileNotAccepting) {
  const SocketAddress address = start_server();
  server->set_accepting(false);
  const UniqueFd client = connect_to(address);
  run_pending_events();
  EXPECT_FALSE(wait_for_input(client));
  server->set_accepting(true);
  EXPECT_EQ(receive_loop_name(client), "boss");
}

TEST_F(ServerBootstrapTest, ResetsClientsOverMaxConnections) {
  const SocketAddress address = start_server({.max_connections = 1});
  const UniqueFd first = connect_to(address);
  EXPECT_EQ(receive_loop_name(first), "boss");
  EXPECT_THROW(receive_loop_name(connect_to(address)), Error);
}

TEST_F(ServerBootstrapTest, StopsAcceptingAtShutdown) {
  const SocketAddress address = start_server();
  loop.shutdown_gracefully(1h);
  loop.run();
  EXPECT_THROW(connect_to(address), Error);
}

}  // namespace
}  // namespace reactor
