#include "reactor/bootstrap/client_bootstrap.h"

#include "reactor/handlers/activation_barrier.h"
#include "tests/support/sockets.h"
#include "tests/unit/reactor/bootstrap/bootstrap_fixture.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

class ClientBootstrapTest : public BootstrapTest {
 protected:
  ClientBootstrapTest() {
    check_syscall(listen(accepting.get(), 8));
    // Linux drops a SYN while the backlog is full.
    check_syscall(listen(unresponsive.get(), 0));
    backlog_filler_ = connect_to(get_local_address(unresponsive));
    wait_for_input(unresponsive, kTimeoutMilliseconds);
  }

  Future<Channel*> connect(const UniqueFd& first, const UniqueFd& second, ClientSettings settings = {}) {
    return client.emplace(loop, settings).connect(AddressList{get_local_address(first), get_local_address(second)});
  }

  int get_error_code(const Future<Channel*>& future) {
    try {
      wait_for_result(future);
      return 0;
    } catch (const Error& error) {
      return error.code();
    }
  }

  UniqueFd accepting = open_bound_socket();
  UniqueFd refusing = open_bound_socket();
  UniqueFd unresponsive = open_bound_socket();
  std::optional<ClientBootstrap> client;

 private:
  UniqueFd backlog_filler_;
};

TEST_F(ClientBootstrapTest, TriesNextAddressAfterAttemptDelay) {
  const Future<Channel*> connected = connect(unresponsive, accepting);
  run_pending_events();
  FakeClock::advance(249ms);
  run_pending_events();
  EXPECT_FALSE(wait_for_input(accepting));
  FakeClock::advance(1ms);
  Channel* winner = wait_for_result(connected);
  EXPECT_EQ(winner->peer_address(), get_local_address(accepting));
  winner->close(CloseMode::reset);
  EXPECT_FALSE(loop.registry().has_open_channels()) << "the losing attempt is still open";
}

TEST_F(ClientBootstrapTest, TriesNextAddressImmediatelyAfterRefusal) {
  EXPECT_EQ(wait_for_result(connect(refusing, accepting))->peer_address(), get_local_address(accepting));
}

TEST_F(ClientBootstrapTest, StartsNoAttemptAfterFirstSuccess) {
  int initializer_call_count = 0;
  wait_for_result(
      connect(accepting, accepting, {.initializer = [&](Channel& /*channel*/) { ++initializer_call_count; }}));
  FakeClock::advance(1s);
  run_pending_events();
  EXPECT_EQ(initializer_call_count, 1);
  EXPECT_EQ(loop.stats().connections_total.get(), 1);
}

TEST_F(ClientBootstrapTest, FailsWhenAllAddressesRefuse) {
  EXPECT_EQ(get_error_code(connect(refusing, refusing)), ECONNREFUSED);
}

TEST_F(ClientBootstrapTest, TimeoutCoversAllAttempts) {
  const Future<Channel*> connected = connect(unresponsive, unresponsive, {.timeout = 1s});
  run_pending_events();
  FakeClock::advance(1s);
  EXPECT_EQ(get_error_code(connected), ETIMEDOUT);
  EXPECT_FALSE(loop.registry().has_open_channels());
}

TEST_F(ClientBootstrapTest, TimeoutDoesNotHideErrorOfTheSameTurn) {
  Channel* handshaking_channel = nullptr;
  const auto add_handshake = [&](Channel& channel) {
    handshaking_channel = &channel;
    channel.add_last<ActivationBarrier>([](ActivationBarrier& /*barrier*/, const Error* /*error*/) {});
  };
  const Future<Channel*> connected = connect(accepting, accepting, {.timeout = 1s, .initializer = add_handshake});
  ASSERT_TRUE(run_until(loop, [&] { return handshaking_channel != nullptr; }));
  loop.execute([&] { handshaking_channel->fail(Error::from_errno(ECONNRESET)); });
  FakeClock::advance(1s);
  EXPECT_EQ(get_error_code(connected), ECONNRESET);
}

TEST_F(ClientBootstrapTest, ResolvesHostName) {
  const Endpoint endpoint{.host = "localhost", .port = get_local_address(accepting).port(), .family = Family::ipv4};
  EXPECT_EQ(wait_for_result(client.emplace(loop, ClientSettings()).connect(endpoint))->peer_address(),
            get_local_address(accepting));
}

TEST_F(ClientBootstrapTest, AdvancesThroughEachStageUntilHandshakeTimeout) {
  // A barrier that is never opened acts as a handshake that never finishes.
  const auto add_handshake = [](Channel& channel) {
    channel.add_last<ActivationBarrier>([](ActivationBarrier& /*barrier*/, const Error* /*error*/) {});
  };
  client.emplace(loop, ClientSettings{.handshake_timeout = 1s,
                                      .on_resolved =
                                          [this](const AddressList& /*addresses*/) {
                                            EXPECT_EQ(client->get_stage(), ClientBootstrap::Stage::connecting);
                                          },
                                      .initializer = add_handshake});
  const Future<Channel*> connected = client->connect(Endpoint{"127.0.0.1", get_local_address(accepting).port()});
  EXPECT_EQ(client->get_stage(), ClientBootstrap::Stage::resolving);
  ASSERT_TRUE(run_until(loop, [this] { return client->get_stage() == ClientBootstrap::Stage::handshaking; }));
  FakeClock::advance(1s);
  EXPECT_EQ(get_error_code(connected), ETIMEDOUT);
  EXPECT_THROW(receive_text(UniqueFd(accept(accepting.get(), nullptr, nullptr))), Error) << "expected a reset";
}

TEST_F(ClientBootstrapTest, ReportsInitializerException) {
  const auto throw_error = [](Channel& /*channel*/) { throw Error("invalid handshake", EPROTO); };
  EXPECT_EQ(get_error_code(connect(accepting, accepting, {.initializer = throw_error})), EPROTO);
}

TEST_F(ClientBootstrapTest, ReportsProxyRefusalAsProxyUnreachable) {
  EXPECT_EQ(get_error_code(connect(refusing, refusing, {.proxy_description = "proxy"})), kProxyUnreachable);
}

}  // namespace
}  // namespace reactor
