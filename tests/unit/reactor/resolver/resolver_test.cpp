#include "reactor/resolver/resolver.h"

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using support::wait_until;

// A Resolver whose backend blocks until release_backend().
class ResolverTest : public testing::Test {
 protected:
  ~ResolverTest() override {
    release_backend();
    requests.clear();
    EXPECT_TRUE(wait_until([this] { return resolver.use_count() == 1; }));
  }

  void add_request(const std::string& host) {
    requests.emplace_back(resolver, Resolver::Query{host}, [this](const auto& /*result*/) { ++result_count; });
  }

  void release_backend() {
    is_released = true;
    is_released.notify_all();
  }

  std::atomic<bool> is_released = false;
  std::atomic<std::size_t> query_count = 0;
  std::atomic<std::size_t> result_count = 0;
  std::shared_ptr<Resolver> resolver = std::make_shared<Resolver>([this](const Resolver::Query& /*query*/) {
    ++query_count;
    is_released.wait(false);
    return AddressList{SocketAddress::loopback(Family::ipv4, 0)};
  });
  std::list<Resolver::Request> requests;
};

TEST_F(ResolverTest, ConcurrentRequestsForOneNameShareOneQuery) {
  while (requests.size() < 1000) add_request("db");
  requests.pop_front();
  release_backend();
  ASSERT_TRUE(wait_until([this] { return result_count == 999; }));
  EXPECT_EQ(query_count, 1);
  add_request("db");
  ASSERT_TRUE(wait_until([this] { return result_count == 1000; }));
  EXPECT_EQ(query_count, 2);
}

TEST_F(ResolverTest, BoundsThreadCountAndSkipsCanceledQueries) {
  while (requests.size() < 100) add_request(std::to_string(requests.size()));
  ASSERT_TRUE(wait_until([this] { return query_count == Resolver::kMaxThreads; }));
  // The test, each request and each thread hold the resolver.
  EXPECT_EQ(resolver.use_count(), 1 + 100 + Resolver::kMaxThreads);
  while (requests.size() > 50) requests.pop_back();
  release_backend();
  ASSERT_TRUE(wait_until([this] { return resolver.use_count() == 1 + 50; }));
  EXPECT_EQ(query_count, 50);
  EXPECT_EQ(result_count, 50);
}

TEST_F(ResolverTest, RejectsNewNameWhenQueueIsFull) {
  while (requests.size() < Resolver::kMaxThreads) add_request(std::to_string(requests.size()));
  ASSERT_TRUE(wait_until([this] { return query_count == Resolver::kMaxThreads; }));
  while (requests.size() < Resolver::kMaxThreads + Resolver::kMaxQueuedQueries) {
    add_request(std::to_string(requests.size()));
  }
  EXPECT_THROW(add_request("another"), Error);
  EXPECT_NO_THROW(add_request("100"));
}

}  // namespace
}  // namespace reactor
