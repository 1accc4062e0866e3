#include "reactor/handlers/line_decoder.h"

#include "tests/support/loop_test.h"
#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace support;

class LineDecoderTest : public LoopTest {
 protected:
  static constexpr std::size_t kMaxLineBytes = 6;

  static std::string make_random_text(Random& random) {
    std::string text(random.next_below(100), ' ');
    for (char& byte : text) byte = random.pick_one({'a', 'b', 'c', '\0', '\r', '\n'});
    return text;
  }

  void decode_with_random_reads(const std::string& text, Random& random, std::size_t max_line_bytes,
                                LineDecoder::Grouping grouping) {
    restart_loop({});
    log.clear();
    FakeDescriptor& descriptor = kernel.add_descriptor();
    descriptor.incoming = text;
    descriptor.has_input_eof = true;
    descriptor.inject_fault = [&random](std::size_t max_bytes) { return IoResult{random.next_log_uniform(max_bytes)}; };
    open_recorded_channel(descriptor)
        .channel()
        .add_first<LineDecoder>(max_line_bytes, make_log_task("too long"), grouping);
    while (log.empty() || log.back() != "input closed") run_turns();
    log.pop_back();
  }
};

TEST_F(LineDecoderTest, OutputIsIndependentOfReadBoundaries) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const std::string text = make_random_text(random);
    Log expected;
    for (std::string_view rest = text; !rest.empty();) {
      const std::size_t newline_index = std::min(rest.find('\n'), rest.size());
      const std::size_t length = newline_index - (rest.substr(0, newline_index).ends_with('\r') ? 1 : 0);
      expected.push_back(length > kMaxLineBytes ? "too long"
                                                : "read " + std::string(rest.substr(0, newline_index + 1)));
      rest.remove_prefix(std::min(newline_index + 1, rest.size()));
    }
    decode_with_random_reads(text, random, kMaxLineBytes, LineDecoder::Grouping::one_line);
    ASSERT_EQ(log, expected) << "seed " << seed;
  }
}

TEST_F(LineDecoderTest, GroupsContainOnlyWholeLines) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const std::string text = make_random_text(random) + "\n";
    decode_with_random_reads(text, random, text.size(), LineDecoder::Grouping::all_whole_lines);
    std::string joined;
    for (const std::string& entry : log) {
      ASSERT_TRUE(entry.ends_with('\n')) << "seed " << seed;
      joined += entry.substr(std::string_view("read ").size());
    }
    ASSERT_EQ(joined, text) << "seed " << seed;
  }
}

TEST_F(LineDecoderTest, EmitConditionDefersLinesAndEofUntilResume) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  descriptor.incoming = "one\ntwo\nend";
  descriptor.has_input_eof = true;
  auto& decoder = open_recorded_channel(descriptor).channel().add_first<LineDecoder>(kMaxLineBytes, nullptr);
  std::size_t max_line_count = 1;
  decoder.set_emit_condition([&] { return log.size() < max_line_count; });
  run_turns(3);
  EXPECT_EQ(log, Log{"read one\n"});
  EXPECT_TRUE(decoder.channel().is_read_paused());
  max_line_count = 3;
  decoder.resume();
  run_turns(2);
  EXPECT_EQ(log, (Log{"read one\n", "read two\n", "read end", "input closed"}));
}

}  // namespace
}  // namespace reactor
