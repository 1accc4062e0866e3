#include "reactor/handlers/accept_filters.h"

#include <sys/socket.h>

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace support;

// Stores the connections that pass the filters before it, and logs accept errors.
class AcceptRecorder final : public Handler {
 public:
  AcceptRecorder(std::vector<AcceptedSocket>& accepted, Log& log) : accepted_(accepted), log_(log) {}

 private:
  void on_accept(AcceptedSocket& connection) override { accepted_.push_back(std::move(connection)); }
  void on_accept_failed(const Error& error) override { log_.emplace_back(error.what()); }

  std::vector<AcceptedSocket>& accepted_;
  Log& log_;
};

class AcceptFilterTest : public LoopTest {
 protected:
  // Returns a filter in a new pipeline, followed by an AcceptRecorder.
  template <class FilterType, class... Arguments>
  Handler& add_filter(Arguments... arguments) {
    Channel& listener = open_channel(*loop, kernel.add_descriptor());
    listener.add_last<AcceptRecorder>(accepted, log);
    return listener.add_first<FilterType>(std::move(arguments)...);
  }

  bool is_accepted(Handler& filter, AcceptedSocket connection = {}) {
    const std::size_t previous_count = accepted.size();
    filter.on_accept(connection);
    return accepted.size() > previous_count;
  }

  std::vector<AcceptedSocket> accepted;
};

TEST_F(AcceptFilterTest, IpSubnetFilterAcceptsOnlyAllowedSubnets) {
  Handler& filter = add_filter<IpSubnetFilter>(std::vector{*Subnet::parse("192.0.2.0/25"), *Subnet::parse("::1")});
  for (const auto& [host, expected] :
       {std::pair{"192.0.2.127", true}, {"192.0.2.128", false}, {"::1", true}, {"::2", false}}) {
    EXPECT_EQ(is_accepted(filter, {.peer = *SocketAddress::parse_ip(host, 1)}), expected) << host;
  }
}

TEST_F(AcceptFilterTest, PeerUidFilterAcceptsSameUser) {
  int fds[2];
  check_syscall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
  const UniqueFd client(fds[1]);
  EXPECT_TRUE(is_accepted(add_filter<PeerUidFilter>(), {.socket = UniqueFd(fds[0])}));
}

TEST_F(AcceptFilterTest, PeerUidFilterRejectsSocketWithoutCredentials) {
  EXPECT_FALSE(is_accepted(add_filter<PeerUidFilter>(), {.socket = open_socket(Family::local, {})}));
}

TEST_F(AcceptFilterTest, ConnectionLimitIsSharedAndReleasedWithPermit) {
  const auto connection_count = std::make_shared<std::atomic<std::size_t>>(0);
  Handler& first_filter = add_filter<ConnectionLimitFilter>(connection_count, 2UZ);
  Handler& second_filter = add_filter<ConnectionLimitFilter>(connection_count, 2UZ);
  EXPECT_TRUE(is_accepted(first_filter));
  EXPECT_TRUE(is_accepted(second_filter));
  EXPECT_FALSE(is_accepted(first_filter));
  EXPECT_EQ(log, Log{"connection limit of 2 reached"});
  EXPECT_EQ(loop->stats().accept_failures.get(), 1);
  accepted.pop_back();
  EXPECT_TRUE(is_accepted(first_filter));
}

}  // namespace
}  // namespace reactor
