// The command lines and the status lines of send and receive.
#include <gtest/gtest.h>

#include "commands/transfer/receive.h"
#include "commands/transfer/send.h"
#include "tests/support/command_line.h"

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

TEST(SendConfig, SeparatesTheAddressFromTheFile) {
  for (const auto& [line, expected] : {std::pair{"db 7 f", "db 7|f"},
                                       {"db:7 f", "db 7|f"},
                                       {"db:7 8", "db 7|8"},
                                       {"[::1]:7 a:b", "::1 7|a:b"},
                                       {"::1 7 f", "::1 7|f"},
                                       {"[::1] 7", "::1 7|"},
                                       {"-U path f", "path|f"},
                                       {"db 7 -", "db 7|"}}) {
    const SendConfig config = support::parse_config<SendParser>(line);
    EXPECT_EQ(config.target.to_string() + "|" + config.path, expected) << line;
  }
}

TEST(SendConfig, RejectsInvalidLines) {
  for (const auto& [line, expected] : {std::pair{"db 7 a b", "too many operands at 'b'"},
                                       {"db:7 a b", "too many operands at 'b'"},
                                       {"--exec true db 7 f", "--exec cannot be used with the file f"},
                                       {"db 7 ", "FILE is empty"},
                                       {"--streams 17 db 7", "16"},
                                       {"--buffer 0 db 7", "out of range"},
                                       {"db", "incomplete address"},
                                       {"", "the address is missing"}}) {
    EXPECT_TRUE(support::get_usage_error<SendParser>(line).contains(expected)) << line;
  }
}

TEST(ReceiveConfig, ListensOnAllAddressesEvenWithACommand) {
  EXPECT_FALSE(
      support::parse_config<ReceiveParser>("--exec true 7").listener.endpoint_spec.endpoint.loopback_by_default);
  EXPECT_EQ(support::get_usage_error<ReceiveParser>("--overwrite 7"), "--overwrite requires -o/--output");
  EXPECT_EQ(support::get_usage_error<ReceiveParser>("--exec true -o f 7"), "--exec cannot be used with -o/--output");
}

TEST(StatusReporter, FormatsTheStatusAndTheSummary) {
  TransferStatus status{
      .start_time = reactor::Instant(), .total_bytes = 4096, .written_bytes = 1024, .stream_count = 4};
  EXPECT_EQ(format_status(Side::sender, status, 1024),
            "[#####---------------]  25%  1.0 KiB sent  1.0 KiB/s  4 s left  4 streams");
  status.total_bytes.reset();
  status.stream_count = 0;
  EXPECT_EQ(format_status(Side::receiver, status, 0), "1.0 KiB received  0 B/s  no connection");
  status.reused_bytes = 24;
  status.reconnect_count = 1;
  status.digest = Digest{1, 2};
  EXPECT_EQ(format_summary(Side::receiver, status, 2s),
            "Received 1024 bytes, of which 24 were reused, in 2 s, 500 B/s, 1 reconnect, XXH128 checksum "
            "00000000000000010000000000000002");
}

}  // namespace
}  // namespace commands::transfer
