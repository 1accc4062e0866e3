#include "commands/common/terminal/cursor_line.h"

#include <gtest/gtest.h>

#include "tests/support/random.h"

namespace commands {
namespace {

CursorLine make_cursor_line(std::string_view output, int column_count = 80) {
  CursorLine line;
  line.append_output(output, column_count);
  return line;
}

TEST(CursorLine, KeepsTextAfterLastLfOrCr) {
  EXPECT_EQ(make_cursor_line("banner\nlogin: ").prompt(), "login: ");
  EXPECT_EQ(make_cursor_line("10%\r20%").prompt(), "20%");
  EXPECT_EQ(make_cursor_line("done\n").prompt(), "");
}

TEST(CursorLine, WrapsAtColumnCount) {
  EXPECT_EQ(make_cursor_line("abcd", 4).prompt(), "abcd");
  EXPECT_EQ(make_cursor_line("abcde", 4).prompt(), "e");
}

TEST(CursorLine, UsesDisplayWidthOfCharacters) {
  EXPECT_EQ(make_cursor_line("abc\u4e16", 4).prompt(), "\u4e16");
  EXPECT_EQ(make_cursor_line("abce\u0301", 4).prompt(), "abce\u0301");
}

TEST(CursorLine, ExpandsTabsAndDropsControlCharacters) {
  EXPECT_EQ(make_cursor_line("ab\tc\a\001").prompt(), "ab      c");
}

TEST(CursorLine, MarksColorSequencesAsZeroWidth) {
  const CursorLine line = make_cursor_line("\033[31mabcd", 4);
  EXPECT_EQ(line.prompt(), "\001\033[31m\002abcd");
  EXPECT_EQ(line.format_redraw(), "\033[31mabcd");
}

TEST(CursorLine, DropsOtherEscapeSequences) {
  EXPECT_EQ(make_cursor_line("a\033[2Jb\033]0;title\ac\033]0;title\033\\d\033(Be").format_redraw(), "abcde");
}

TEST(CursorLine, ReplacesInvalidUtf8) { EXPECT_EQ(make_cursor_line("a\xffz").prompt(), "a\uFFFDz"); }

TEST(CursorLine, RedrawIncludesIncompleteSequence) {
  for (const std::string_view output : {"a\033[3", "a\xe4\xb8"}) {
    EXPECT_EQ(make_cursor_line(output).prompt(), "a");
    EXPECT_EQ(make_cursor_line(output).format_redraw(), output);
  }
}

TEST(CursorLine, BoundsZeroWidthOutput) {
  std::string output;
  for (int count = 0; count < 10'000; ++count) output += "\033[0m";
  EXPECT_LE(make_cursor_line(output).prompt().size(), 16384);
  EXPECT_LE(make_cursor_line("\033]" + std::string(1000, 'x')).format_redraw().size(), 80);
}

TEST(CursorLine, ResultIsIndependentOfWriteBoundaries) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    support::Random random(seed);
    std::string output;
    for (int count = 0; count < 20; ++count) {
      output += random.pick_one({"a", "bc", "\t", "\r", "\n", "\u4e16", "\xff", "\033[1m", "\033[K", "\033]0;t\a"});
    }
    CursorLine line;
    for (std::string_view remaining = output; !remaining.empty();) {
      const std::size_t byte_count = random.next_log_uniform(remaining.size());
      line.append_output(remaining.substr(0, byte_count), 12);
      remaining.remove_prefix(byte_count);
    }
    ASSERT_EQ(line.format_redraw(), make_cursor_line(output, 12).format_redraw()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace commands
