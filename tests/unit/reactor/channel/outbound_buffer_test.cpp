#include "reactor/channel/outbound_buffer.h"

#include "reactor/handlers/echo_handler.h"
#include "reactor/transport/socket/socket_stream.h"
#include "tests/support/allocations.h"
#include "tests/support/loop_test.h"
#include "tests/support/piped_payload.h"
#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace support;

TEST(OutboundBuffer, WritesEveryByteOnceAndInOrder) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    FakeDescriptor descriptor{.can_splice = random.is_one_in(2)};
    descriptor.inject_fault = [&](std::size_t max_bytes) {
      return random.is_one_in(4) ? IoResult{0, EINTR} : IoResult{random.next_log_uniform(max_bytes)};
    };
    FakeStream stream(descriptor);
    OutboundBuffer buffer;
    std::string expected;
    for (int step = 0; step < 50; ++step) {
      const std::string text = random.next_bytes(random.next_log_uniform(1000));
      expected += text;
      buffer.push(random.is_one_in(10) ? make_piped_payload(text) : Payload(std::string_view(text)));
      if (random.is_one_in(2)) buffer.write_to(stream);
      ASSERT_EQ(buffer.byte_count(), expected.size() - descriptor.written.size()) << "seed " << seed;
    }
    while (!buffer.empty()) buffer.write_to(stream);
    ASSERT_EQ(descriptor.written, expected) << "seed " << seed;
  }
}

TEST(OutboundBuffer, SplitsWritesAtIovMax) {
  FakeDescriptor descriptor;
  FakeStream stream(descriptor);
  OutboundBuffer buffer;
  const Slice shared = Slice::copy_of("x");
  for (int count = 0; count < 3000; ++count) buffer.push(shared.share());
  EXPECT_EQ(buffer.write_to(stream).count, 3000);
  EXPECT_EQ(descriptor.write_count, 3);
}

class SteadyEcho : public testing::TestWithParam<std::size_t> {};

TEST_P(SteadyEcho, AllocatesNothing) {
  std::array<int, 2> fds{};
  check_syscall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds.data()));
  const UniqueFd client(fds[0]);
  EventLoop loop;
  loop.attach_current_thread();
  Channel::open(std::make_unique<StreamChannel>(loop, std::make_unique<SocketStream>(UniqueFd(fds[1]), Family::local)))
      .add_last<EchoHandler>();
  std::string message(GetParam(), 'x');
  const auto run_round_trips = [&](int count) {
    for (; count > 0; --count) {
      ssize_t remaining_bytes = check_syscall(send(client.get(), message.data(), message.size(), 0));
      while (remaining_bytes > 0) {
        loop.run_turn();
        remaining_bytes -= std::max<ssize_t>(recv(client.get(), message.data(), message.size(), 0), 0);
      }
    }
  };
  const std::size_t count_before_warmup = get_allocation_count();
  run_round_trips(20);
  const std::size_t count_after_warmup = get_allocation_count();
  run_round_trips(200);
  EXPECT_GT(count_after_warmup, count_before_warmup);
  EXPECT_EQ(get_allocation_count(), count_after_warmup);
}

INSTANTIATE_TEST_SUITE_P(Sizes, SteadyEcho, testing::Values(64, 20'000, 150'000));

}  // namespace
}  // namespace reactor
