// The text of --hex-dump and --progress.

#include <gtest/gtest.h>

#include "commands/common/session/hex_rows.h"
#include "commands/common/session/progress.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

std::string format_rows(char marker, std::uint64_t offset, std::string_view bytes) {
  std::vector<char> buffer(get_hex_buffer_bytes(bytes.size()));
  const std::string_view rows = format_hex_rows(buffer, marker, offset, bytes);
  EXPECT_LE(rows.size(), buffer.size());
  return std::string(rows);
}

TEST(HexRows, EmptyInputHasNoRows) { EXPECT_EQ(format_rows('>', 0, ""), ""); }

TEST(HexRows, WrapsAfter16BytesAndPadsTheLastRow) {
  EXPECT_EQ(format_rows('>', 0x15, "0123456789abcdefhi\n"),
            "> 00000015  30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66  |0123456789abcdef|\n"
            "> 00000025  68 69 0a                                          |hi.|\n");
}

TEST(HexRows, ShowsNonPrintableBytesAsDots) {
  EXPECT_EQ(format_rows('<', 0, "\x00\x1b\x1f ~\x7f\x80\xff"sv),
            "< 00000000  00 1b 1f 20 7e 7f 80 ff                           |... ~...|\n");
}

TEST(HexRows, WidensOffsetAt4GiB) {
  const std::string rows = format_rows('>', 0xfffffff0, std::string(32, 'x'));
  EXPECT_TRUE(rows.starts_with("> fffffff0  78 "));
  EXPECT_TRUE(rows.contains("\n> 0000000100000000  78 "));
}

TEST(ProgressText, ShowsBarAndRemainingTimeIfTotalIsKnown) {
  EXPECT_EQ(format_progress(
                {.total_bytes = 4096, .written_bytes = 4096, .acknowledged_bytes = 1024, .bytes_per_second = 2048}),
            "[#####---------------]  25%  1.0 KiB sent  2.0 KiB/s  2 s left");
}

TEST(ProgressText, OmitsRemainingTimeWhileStalled) {
  EXPECT_EQ(format_progress({.total_bytes = 100}), "[--------------------]   0%  0 B sent  0 B/s");
}

TEST(ProgressText, ClampsBarIfInputGrows) {
  EXPECT_EQ(format_progress({.total_bytes = 100, .written_bytes = 300, .acknowledged_bytes = 300}),
            "[####################] 100%  300 B sent  0 B/s");
}

TEST(ProgressText, ShowsOnlyDirectionsInUse) {
  EXPECT_EQ(format_progress({}), "0 B received  0 B/s");
  EXPECT_EQ(format_progress({.written_bytes = 1}), "0 B sent  0 B/s");
  EXPECT_EQ(format_progress({.written_bytes = 1, .acknowledged_bytes = 1, .received_bytes = 2}),
            "1 B sent  2 B received  0 B/s");
}

TEST(ProgressText, FinalLineShowsElapsedTime) {
  EXPECT_EQ(format_progress({.received_bytes = 30, .bytes_per_second = 20, .elapsed_time = 1500ms}),
            "30 B received  20 B/s  in 1.5 s");
}

}  // namespace
}  // namespace commands
