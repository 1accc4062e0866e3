#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "commands/common/text/format.h"
#include "commands/common/text/strings.h"
#include "commands/common/text/utf8.h"
#include "tests/support/random.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Fields = std::vector<std::string>;

TEST(Strings, WrapsAtSpaces) {
  EXPECT_EQ(wrap_text("aa bb  c toolong d", 5), (Fields{"aa bb", "c", "toolong", "d"}));
  EXPECT_EQ(wrap_text("", 5), Fields{});
}

TEST(Strings, WrapIndentsContinuationLinesAndKeepsLongWords) {
  EXPECT_EQ(wrap_text("ab cd ef", 8, "  "), Fields{"ab cd ef"});
  EXPECT_EQ(wrap_text("ab cd ef gh", 7, "  "), (Fields{"ab cd", "  ef gh"}));
  EXPECT_EQ(wrap_text("a unbreakable b", 4, "  "), (Fields{"a", "  unbreakable", "  b"}));
}

TEST(Strings, TrimsOnlyOuterWhitespace) {
  EXPECT_EQ(trim_whitespace(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim_whitespace(" \n"), "");
  EXPECT_EQ(trim_whitespace(""), "");
}

TEST(Strings, LowercasesOnlyAscii) { EXPECT_EQ(to_lower("@AZ[az É"), "@az[az É"); }

TEST(Strings, SplitKeepsEmptyFields) {
  EXPECT_EQ(split("a,bc", ','), (Fields{"a", "bc"}));
  EXPECT_EQ(split(",a,,", ','), (Fields{"", "a", "", ""}));
  EXPECT_EQ(split(",", ','), (Fields{"", ""}));
  EXPECT_EQ(split("", ','), Fields{""});
}

TEST(Format, DurationChangesUnitBeforeRoundingToFourDigits) {
  EXPECT_EQ(format_duration(0s), "0 s");
  EXPECT_EQ(format_duration(999us), "999 us");
  EXPECT_EQ(format_duration(999'600ns), "1 ms");
  EXPECT_EQ(format_duration(999'600us), "1 s");
  EXPECT_EQ(format_duration(1500ms), "1.5 s");
  EXPECT_EQ(format_duration(119s), "119 s");
  EXPECT_EQ(format_duration(120s), "2m00s");
  EXPECT_EQ(format_duration(1h - 1ms), "59m59s");
  EXPECT_EQ(format_duration(1h + 5min), "1h05m");
  EXPECT_EQ(format_duration(49h), "2d01h");
}

TEST(Format, BytesUseBinaryUnits) {
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(1000), "1.0 KiB");
  EXPECT_EQ(format_bytes(100 * 1024), "100 KiB");
  EXPECT_EQ(format_bytes(12 << 20), "12.0 MiB");
  EXPECT_EQ(format_bytes(0x1p60), "1024 PiB");
}

TEST(Escape, KeepsPrintableUtf8AndTab) { EXPECT_EQ(escape_control_characters("a\té€😀~"), "a\té€😀~"); }

TEST(Escape, ReplacesControlCharacters) {
  EXPECT_EQ(escape_control_characters("\0\r\n\x1b[\x7f"s), R"(\x00\x0d\x0a\x1b[\x7f)");
  EXPECT_EQ(escape_control_characters("\u009b"), R"(\xc2\x9b)");  // CSI, a C1 control.
}

TEST(Escape, ReplacesEachByteOfInvalidUtf8) {
  EXPECT_EQ(escape_control_characters("\xe2\x82z"), R"(\xe2\x82z)");                // Truncated.
  EXPECT_EQ(escape_control_characters("\xc0\xaf"), R"(\xc0\xaf)");                  // Overlong.
  EXPECT_EQ(escape_control_characters("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // A surrogate.
  EXPECT_EQ(escape_control_characters("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // Above U+10FFFF.
}

TEST(Escape, RandomInputIsEscapedIdempotentlyWithoutLoss) {
  const auto is_ascii_control = [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; };
  const auto copy_unprintable = [](std::string& output, std::string_view unprintable) { output += unprintable; };
  support::Random random(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const std::string input = random.next_bytes(random.next_below(24));
    const std::string escaped = escape_control_characters(input);
    ASSERT_TRUE(std::ranges::none_of(escaped, is_ascii_control)) << escaped;
    ASSERT_EQ(escape_control_characters(escaped), escaped);

    std::string copy = "prefix";
    append_printable(copy, input, copy_unprintable);
    ASSERT_EQ(copy, "prefix" + input);
  }
}

}  // namespace
}  // namespace commands
