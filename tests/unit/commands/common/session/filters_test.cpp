#include "commands/common/session/filters.h"

#include "reactor/handlers/line_decoder.h"
#include "tests/support/loop_test.h"
#include "tests/support/random.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using namespace support;
using Reads = std::vector<std::string>;

// Each test adds filters to `channel`, and `log` receives the events that pass them.
class FilterTest : public LoopTest {
 protected:
  // Delivers each element of `reads` as one read.
  void deliver_reads(const Reads& reads) {
    if (!channel->pipeline().find<EventRecorder>()) channel->add_last<EventRecorder>(log);
    for (const std::string& bytes : reads) {
      descriptor->incoming = bytes;
      run_turns();
    }
  }

  void deliver_eof() {
    descriptor->has_input_eof = true;
    run_turns();
  }

  void reopen_channel() {
    channel->close(reactor::CloseMode::reset);
    run_turns();
    log.clear();
    descriptor = &kernel.add_descriptor();
    channel = &open_channel(*loop, *descriptor);
  }

  std::string join_logged_reads() const {
    std::string bytes;
    for (const std::string& event : log) {
      if (event.starts_with("read ")) bytes += event.substr(5);
    }
    return bytes;
  }

  FakeDescriptor* descriptor = &kernel.add_descriptor();
  reactor::Channel* channel = &open_channel(*loop, *descriptor);
};

std::string make_random_text(Random& random) {
  std::string text(1 + random.next_below(40), '\0');
  for (char& byte : text) byte = random.pick_one({'a', 'b', '\r', '\n'});
  return text;
}

Reads split_randomly(std::string_view text, Random& random) {
  Reads reads;
  while (!text.empty()) {
    reads.emplace_back(text.substr(0, random.next_log_uniform(text.size())));
    text.remove_prefix(reads.back().size());
  }
  return reads;
}

// The reference implementation of CrlfFilter.
std::string convert_to_crlf(std::string_view text) {
  std::string converted;
  for (const char byte : text) {
    if (byte == '\n' && !converted.ends_with('\r')) converted += '\r';
    converted += byte;
  }
  return converted;
}

TEST_F(FilterTest, CrlfFilterConvertsOnlyBareLf) {
  channel->add_last<CrlfFilter>();
  deliver_reads({"a\nb\r\n\nc\r", "\n", "\n\rd"});
  EXPECT_EQ(log, (Log{"read a\r\nb\r\n\r\nc\r", "read \n", "read \r\n\rd"}));
}

TEST_F(FilterTest, DatagramSplitterSplitsAtMaxBytes) {
  channel->add_last<DatagramSplitter>(3U);
  deliver_reads({"abc", "defghij"});
  EXPECT_EQ(log, (Log{"read abc", "read def", "read ghi", "read j"}));
}

TEST_F(FilterTest, DatagramSplitterKeepsCrlfTogether) {
  channel->add_last<DatagramSplitter>(3U);
  deliver_reads({"ab\r\ncd"});
  EXPECT_EQ(log, (Log{"read ab", "read \r\nc", "read d"}));
}

TEST_F(FilterTest, DatagramSplitterSplitsCrlfIfMaxBytesIsOne) {
  channel->add_last<DatagramSplitter>(1U);
  deliver_reads({"\r\n"});
  EXPECT_EQ(log, (Log{"read \r", "read \n"}));
}

TEST_F(FilterTest, DatagramSizeCheckFailsChannelAboveMaxBytes) {
  channel->add_last<DatagramSizeCheck>(3U);
  deliver_reads({"abc", "defg"});
  EXPECT_EQ(log, (Log{"read abc", "failed: a line exceeds the maximum datagram size of 3 bytes"}));
}

TEST_F(FilterTest, LineTerminatorAppendsOnlyMissingLf) {
  channel->add_last<LineTerminator>();
  deliver_reads({"a", "b\n", "c\nd"});
  EXPECT_EQ(log, (Log{"read a\n", "read b\n", "read c\nd\n"}));
}

TEST_F(FilterTest, LineTerminatorDoesNotOverwriteSharedBuffer) {
  channel->add_last<DatagramSplitter>(2U);
  channel->add_last<LineTerminator>();
  deliver_reads({"abcd"});
  EXPECT_EQ(log, (Log{"read ab\n", "read cd\n"}));
}

TEST_F(FilterTest, DatagramLimitReportsEofAtMaxCount) {
  channel->add_last<DatagramLimit>(2U);
  deliver_reads({"a", "b", "c"});
  EXPECT_EQ(log, (Log{"read a", "read b", "input closed"}));
  EXPECT_TRUE(channel->is_read_paused());
}

TEST_F(FilterTest, LinePacerEmitsOneLinePerInterval) {
  kernel.on_select = [](reactor::Duration /*timeout*/) {};
  channel->add_last<LinePacer>(1s);
  deliver_reads({"a\nb\nc"});
  deliver_eof();
  FakeClock::advance(999ms);
  run_turns();
  EXPECT_EQ(log, (Log{"read a\n"}));

  FakeClock::advance(1ms);
  run_turns();
  EXPECT_EQ(log, (Log{"read a\n", "read b\n"}));

  FakeClock::advance(1s);
  run_turns(2);
  EXPECT_EQ(log, (Log{"read a\n", "read b\n", "read c", "input closed"}));
}

// The pipeline of -u -C.
TEST_F(FilterTest, CrlfOutputIsIndependentOfReadBoundaries) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const std::string text = make_random_text(random);
    const std::size_t max_bytes = random.next_log_uniform(100);
    reopen_channel();
    channel->add_last<CrlfFilter>();
    channel->add_last<DatagramSplitter>(max_bytes);
    channel->add_last<DatagramSizeCheck>(max_bytes);
    deliver_reads(split_randomly(text, random));
    ASSERT_EQ(join_logged_reads(), convert_to_crlf(text)) << "seed " << seed;
  }
}

// The pipeline of -k --lines.
TEST_F(FilterTest, TerminatedLinesAreIndependentOfReadBoundaries) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const std::string text = make_random_text(random);
    reopen_channel();
    channel->add_last<reactor::LineDecoder>(text.size(), nullptr, reactor::LineDecoder::Grouping::all_whole_lines);
    channel->add_last<LineTerminator>();
    deliver_reads(split_randomly(text, random));
    deliver_eof();
    ASSERT_EQ(join_logged_reads(), text.ends_with('\n') ? text : text + '\n') << "seed " << seed;
  }
}

}  // namespace
}  // namespace commands
