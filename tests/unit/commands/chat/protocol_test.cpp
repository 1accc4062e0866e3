#include "commands/chat/protocol.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "commands/chat/message_formatter.h"
#include "tests/support/random.h"

namespace commands::chat {
namespace {

using Strings = std::vector<std::string>;

std::string sanitize(std::string_view text) {
  std::string output;
  append_sanitized(output, text);
  return output;
}

// Returns the command and the text.
Strings parse_fields(std::string_view line) {
  const Request request = Request::parse(line);
  return {request.command, std::string(request.text)};
}

std::string strip_timestamp(const std::string& line) { return line.substr(line.find(' ') + 1); }

TEST(ChatProtocol, ParsesCommandsCaseInsensitively) {
  EXPECT_EQ(parse_fields("/WHO"), (Strings{"/who", ""}));
  EXPECT_EQ(parse_fields("/Msg \t Ada  Hi "), (Strings{"/msg", "Ada  Hi "}));
  EXPECT_EQ(parse_fields("\uFEFF/quit"), (Strings{"/quit", ""}));
  for (const char* line : {"/nick", "/who", "/msg", "/help", "/quit"}) {
    EXPECT_TRUE(Request::parse(line).is_known_command()) << line;
  }
  for (const char* line : {"/", "/quitting", "quit"}) EXPECT_FALSE(Request::parse(line).is_known_command()) << line;
}

TEST(ChatProtocol, ParsesPathsAndEscapedCommandsAsMessages) {
  for (const char* line : {"", "hello", " /quit", "/usr/bin/ld: error"}) {
    EXPECT_EQ(parse_fields(line), (Strings{"", line}));
  }
  EXPECT_EQ(parse_fields("//quit"), (Strings{"", "/quit"}));
}

TEST(ChatProtocol, ValidatesNickLengthAndCharacters) {
  for (const std::string& nick : Strings{"a", "AZaz09_-", std::string(kMaxNickBytes, 'x')}) {
    EXPECT_TRUE(is_valid_nick(nick)) << nick;
  }
  for (const std::string& nick : Strings{"", "a b", "a>", "a.", "\u00e9", std::string(kMaxNickBytes + 1, 'x')}) {
    EXPECT_FALSE(is_valid_nick(nick)) << nick;
  }
}

TEST(ChatProtocol, StripsOneLineEnding) {
  EXPECT_EQ(strip_line_ending("a\n"), "a");
  EXPECT_EQ(strip_line_ending("a\r\r\n"), "a\r");
  EXPECT_EQ(strip_line_ending("a\r"), "a\r");
  EXPECT_EQ(strip_line_ending("\n"), "");
}

TEST(ChatProtocol, TakesTokensUntilTextIsEmpty) {
  std::string_view text = " \tone  two ";
  EXPECT_EQ(take_token(text), "one");
  EXPECT_EQ(text, "two ");
  EXPECT_EQ(take_token(text), "two");
  EXPECT_EQ(take_token(text), "");
}

TEST(ChatProtocol, RecognizesEveryRejection) {
  for (const auto& [line, expected] : {std::pair{"/nick ada \t", "The nick ada is taken"},
                                       {"/nick a b", "Invalid nick 'a b'"},
                                       {"/nick", "Invalid nick ''"},
                                       {"/msg ada hi", "Nobody here is called 'ada'"},
                                       {"/msg ada ", "Usage: /msg NICK TEXT"}}) {
    EXPECT_EQ(Request::parse(line).format_rejection(), expected);
    EXPECT_TRUE(is_rejection(expected));
  }
  EXPECT_EQ(Request::parse("/who").format_rejection(), "");
  for (const char* notice : {"The joined", "Invalid left", "Nobody is now known as here"}) {
    EXPECT_FALSE(is_rejection(notice)) << notice;
  }
}

TEST(ChatProtocol, SanitizerReplacesControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(sanitize("tab\t\u00e9\U0001F600"), "tab\t\u00e9\U0001F600");
  EXPECT_EQ(sanitize("\033[2J\r\x7f"), "\uFFFD[2J\uFFFD\uFFFD");
  EXPECT_EQ(sanitize("\xc2\x9b"), "\uFFFD") << "the C1 control CSI";
  EXPECT_EQ(sanitize("\xc0\x8a"), "\uFFFD\uFFFD") << "an overlong newline";
  EXPECT_EQ(sanitize("a\xe2\x82"), "a\uFFFD\uFFFD") << "a truncated sequence";
}

TEST(ChatProtocol, SanitizerIsIdempotentAndAtMostTriplesTheSize) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::string input = support::Random(seed).next_bytes(64);
    const std::string output = sanitize(input);
    EXPECT_EQ(sanitize(output), output) << "seed " << seed;
    EXPECT_LE(output.size(), 3 * input.size()) << "seed " << seed;
    EXPECT_EQ(output.find_first_of("\r\n\033"), std::string::npos) << "seed " << seed;
  }
}

TEST(ChatProtocol, ExcerptIsTruncatedAndSanitized) {
  const std::string text(kMaxNickBytes, 'x');
  EXPECT_EQ(quote_excerpt(text), "'" + text + "'");
  EXPECT_EQ(quote_excerpt(text + "y"), "'" + text + "...'");
  EXPECT_EQ(quote_excerpt("\033"), "'\uFFFD'");
}

TEST(MessageFormatter, AddsTimestampAndSanitizes) {
  const std::string line = MessageFormatter(false).format_received_line("<ada> \033[2J\r\n");
  EXPECT_EQ(line.find(':'), 2);
  EXPECT_EQ(line.substr(5), " <ada> \uFFFD[2J\n");
}

TEST(MessageFormatter, ColorsNoticesAndValidNicks) {
  MessageFormatter formatter(true);
  const auto format = [&](std::string_view line) { return strip_timestamp(formatter.format_received_line(line)); };
  EXPECT_EQ(format("* ada joined"), "\033[2m* ada joined\033[0m\n");
  EXPECT_EQ(format("<a b> hi"), "<a b> hi\n");
  const std::string message = format("<ada> hi");
  EXPECT_TRUE(message.starts_with("<\033[") && message.ends_with("mada\033[0m> hi\n")) << message;
  const std::string styled_nick = message.substr(1, message.find('>') - 1);
  EXPECT_EQ(format("[ada] hi"), "[" + styled_nick + "] hi\n");
}

TEST(MessageFormatter, EchoesMessagesUnderCurrentNick) {
  MessageFormatter formatter(false);
  formatter.format_received_line("* Welcome! You are guest2. Choose a name\n");
  formatter.format_received_line("* guest1 is now known as bob\n");
  EXPECT_EQ(strip_timestamp(formatter.format_entered_line("hi")), "<guest2> hi\n");
  formatter.format_received_line("* guest2 is now known as ada\n");
  EXPECT_EQ(strip_timestamp(formatter.format_entered_line("//who")), "<ada> /who\n");
  EXPECT_EQ(strip_timestamp(formatter.format_entered_line("/who")), "/who\n");
  EXPECT_EQ(formatter.format_entered_line(""), "");
}

TEST(MessageFormatter, CompletesValidNicksOfCurrentMembers) {
  MessageFormatter formatter(false);
  for (const char* line : {"* 4 here: ada bob eve \033[2J", "* dan joined", "* bob left: dropped for not reading",
                           "* eve is now known as zoe", "<ada> * mallory joined"}) {
    formatter.format_received_line(line);
  }
  EXPECT_EQ(formatter.get_completions("/msg "), (Strings{"ada", "dan", "zoe"}));
  EXPECT_EQ(formatter.get_completions(""), (Strings{"ada", "dan", "zoe", "/help", "/msg", "/nick", "/quit", "/who"}));
}

}  // namespace
}  // namespace commands::chat
