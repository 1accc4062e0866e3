#include "reactor/handlers/forwarder.h"

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace support;

class ForwarderTest : public LoopTest {
 protected:
  // Destroying the loop completes the forwarders, which append to `results`.
  ~ForwarderTest() override { loop.reset(); }

  Forwarder& start_from(FakeDescriptor& source) {
    auto& forwarder = open_channel(*loop, source).add_last<Forwarder>();
    forwarder.start(sink, [this](Forwarder::CompletionReason result) { results.push_back(result); });
    return forwarder;
  }

  FakeDescriptor& input = kernel.add_descriptor();
  FakeDescriptor& output = kernel.add_descriptor();
  ForwardingSink& sink = open_channel(*loop, output).add_last<ForwardingSink>();
  std::vector<Forwarder::CompletionReason> results;
};

TEST_F(ForwarderTest, AppliesBackPressureAndCompletesOnceAtEof) {
  const Forwarder& forwarder = start_from(input);
  output.capacity = 0;
  input.incoming.assign(4'000'000, 'x');
  input.has_input_eof = true;
  run_turns(20);
  EXPECT_LT(input.bytes_read, 1'000'000);
  output.capacity = SIZE_MAX;
  run_turns(20);
  EXPECT_EQ(output.written.size(), 4'000'000);
  EXPECT_EQ(forwarder.forwarded_bytes(), 4'000'000);
  EXPECT_FALSE(output.is_half_closed);
  forwarder.channel().close(CloseMode::reset);
  run_turns(2);
  EXPECT_EQ(results, std::vector{Forwarder::CompletionReason::eof});
}

TEST_F(ForwarderTest, ForwardsDataBeforeReportingSourceFailure) {
  start_from(input);
  input.incoming = "part";
  input.inject_error(ECONNRESET);
  run_turns(3);
  EXPECT_EQ(output.written, "part");
  EXPECT_EQ(results, std::vector{Forwarder::CompletionReason::source_failed});
}

TEST_F(ForwarderTest, RestartsWithNewSinkAfterSinkFailure) {
  Forwarder& forwarder = start_from(input);
  sink.set_reading(false);
  output.inject_error(ECONNRESET);
  run_turns();
  input.incoming = "rest";
  run_turns(3);
  EXPECT_EQ(results, std::vector{Forwarder::CompletionReason::sink_failed});
  FakeDescriptor& next_output = kernel.add_descriptor();
  forwarder.start(open_channel(*loop, next_output).add_last<ForwardingSink>());
  run_turns();
  EXPECT_EQ(next_output.written, "rest");
}

TEST_F(ForwarderTest, CompletesImmediatelyIfSinkHasFailed) {
  sink.close(CloseMode::flush_then_reset);
  start_from(input);
  EXPECT_EQ(results, std::vector{Forwarder::CompletionReason::sink_failed});
}

TEST_F(ForwarderTest, BoundsSinkQueueAcrossManySources) {
  constexpr std::size_t kSourceCount = 200;
  constexpr std::size_t kSourceBytes = 256 * 1024;
  std::vector<FakeDescriptor*> sources;
  while (sources.size() < kSourceCount) start_from(*sources.emplace_back(&kernel.add_descriptor()));
  const auto send_from_all = [&] {
    for (FakeDescriptor* source : sources) source->incoming.assign(kSourceBytes, 'x');
    run_turns(50);
  };
  // The first round grows each source's read size.
  send_from_all();
  output.capacity = output.get_bytes_in_flight();
  send_from_all();
  EXPECT_LT(loop->stats().queued_bytes.get(), ForwardingSink::kMaxExcessBytes + 3 * kSourceBytes);
  output.capacity = SIZE_MAX;
  run_turns(50);
  EXPECT_EQ(output.written.size(), 2 * kSourceCount * kSourceBytes);
}

}  // namespace
}  // namespace reactor
