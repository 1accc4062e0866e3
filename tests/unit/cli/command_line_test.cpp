#include "cli/command_line.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "cli/argument_parser.h"
#include "cli/command_suggestion.h"
#include "cli/command_table.h"
#include "cli/redaction.h"
#include "cli/suggestion.h"
#include "tests/support/command_line.h"
#include "tests/support/random.h"

namespace cli {
namespace {

using support::split_arguments;

// Returns the options and operands that parse_arguments() finds in a command line of `wait`, or its error.
std::string describe_parse(std::string_view line) {
  const auto command = find_command("wait")->create();
  const auto parsed = parse_arguments(command->options(), split_arguments(line));
  if (!parsed) return parsed.error().what();
  if (parsed->is_help_requested) return "help";
  std::string text;
  for (const auto& [index, value] : parsed->option_values) {
    text += fmt::format("{}({}) ", command->options().options()[index].names[0], value);
  }
  text += fmt::format("[{}]", fmt::join(parsed->operands, ","));
  return parsed->separator_index ? fmt::format("{} separator at {}", text, *parsed->separator_index) : text;
}

void expect_parses(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [line, expected] : cases) EXPECT_EQ(describe_parse(line), expected) << line;
}

TEST(ArgumentParser, SplitsOptionsAndOperands) {
  expect_parses({{"", "[]"},
                 {"a -v b - --timeout 1 c", "-v() -w(1) [a,b,-,c]"},
                 {"-vnw5 -vw 6 --timeout=7", "-v() -n() -w(5) -v() -w(6) -w(7) []"},
                 {"--nodns", "-n() []"},
                 {"--send -Z --send=-v --send [a,b]", "--send(-Z) --send(-v) --send([a,b]) []"},
                 {"a -- -v -- b", "[a,-v,--,b] separator at 1"},
                 {"a --", "[a] separator at 1"}});
}

TEST(ArgumentParser, EmptyValueDoesNotConsumeNextArgument) {
  expect_parses({{"--send= a", "--send() [a]"},
                 {"--send= -v", "--send() -v() []"},
                 {"a --send=", "--send() [a]"},
                 {"--send  a", "--send() [a]"},
                 {"--send --expect= a", "--send(--expect=) [a]"}});
}

TEST(ArgumentParser, ReportsMissingAndUnexpectedValues) {
  expect_parses({{"a --send", "--send needs a value"},
                 {"-vw", "-w/--timeout needs a value"},
                 {"--send -- a", "--send needs a value"},
                 {"--send -v", "--send needs a value, but the option -v follows it"},
                 {"--closed=no", "--closed takes no value"}});
}

TEST(ArgumentParser, ReportsUnknownOptions) {
  expect_parses({{"--expcet=secret", "unknown option --expcet; did you mean --expect?"},
                 {"-verbose", "unknown option -verbose; did you mean --verbose?"},
                 {"-vZsecret", "unknown option -Z"},
                 {"-1", "unknown option -1"},
                 {"-v-", "unknown option --"},
                 {"-v-closed", "unknown option -v-closed"},
                 {"--unknown -v-closed -h", "help"}});
}

TEST(ReadArguments, RemovesTrailingCarriageReturnUnlessAfterSeparator) {
  EXPECT_EQ(read_arguments(std::array{"loopcat", "a\r", "b\r"}), (Arguments{"a\r", "b"}));
  EXPECT_EQ(read_arguments(std::array{"loopcat", "a", "\r"}), Arguments{"a"});
  EXPECT_EQ(read_arguments(std::array{"loopcat", "--", "b\r"}), (Arguments{"--", "b\r"}));
  EXPECT_EQ(read_arguments({}), Arguments{});
}

TEST(ReadArguments, SelectsNcByProgramName) {
  EXPECT_EQ(read_arguments(std::array{"/bin/nc", "-l"}), (Arguments{"nc", "-l"}));
  EXPECT_EQ(read_arguments(std::array{"/bin/sync", "-l"}), Arguments{"-l"});
}

TEST(Suggestion, FindsMisspelledOrPartialName) {
  const Arguments candidates{"connect", "listen", "serve-echo"};
  for (const char* input : {"conect", "cnonect", "CONNECT", "conn"}) {
    EXPECT_EQ(format_suggestion(input, candidates), "; did you mean connect?") << input;
  }
  for (const char* input : {"", "co", "frobnicate"}) EXPECT_EQ(format_suggestion(input, candidates), "") << input;
}

TEST(Suggestion, RewritesCommandLineWithoutCommand) {
  for (const auto& [line, expected] : {std::pair{"-lvnp 7000", "loopcat listen -vn 7000"},
                                       {"-l -p7000", "loopcat listen 7000"},
                                       {"-slocalhost db 80", "loopcat connect -slocalhost db 80"},
                                       {"[::1]:80", "loopcat connect '[::1]:80'"},
                                       {"-v listen 7000", "loopcat listen -v 7000"},
                                       {"frobnicate", "unknown command 'frobnicate' (see 'loopcat --help')"}}) {
    EXPECT_TRUE(describe_missing_command(split_arguments(line)).ends_with(expected)) << line;
  }
}

TEST(Redaction, UsageErrorsOmitPassword) {
  support::Random random(1);
  int error_count = 0;
  for (int round = 0; round < 150; ++round) {
    Arguments arguments;
    for (std::size_t left = 1 + random.next_below(3); left > 0; --left) {
      arguments.emplace_back(random.pick_one({"-x", "-w", "-s", "--allow", "--proxy-auth=me:s3cr", "-xme:s3cr@host:0",
                                              "80", "http://me:s3cr@host:1", "me:1,s3cr@host", "me:s3cr s3cr@host"}));
    }
    const commands::CommandInfo& command = get_commands()[random.next_below(get_commands().size())];
    const auto result = configure_command(command, arguments);
    if (result) continue;
    ++error_count;
    EXPECT_FALSE(std::string_view(result.error().what()).contains("s3cr")) << result.error().what();
  }
  EXPECT_GT(error_count, 100);
}

TEST(Redaction, ReplacesPasswordInMessage) {
  EXPECT_EQ(redact_message("cannot open me:secret@host: denied"), "cannot open me:***@host: denied");
}

TEST(Redaction, ReplacesEachPasswordAndNothingElse) {
  for (const auto& [argument, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"socks5://me:p:a@s/s@proxy:1080", "socks5://me:***@proxy:1080"},
           {"--proxy=http://:secret@proxy", "--proxy=http://:***@proxy"},
           {"-xme:secret@[::1]:1", "-xme:***@[::1]:1"},
           {"--proxy-auth=me:secret", "--proxy-auth=me:***"},
           {"me@host:22", "me@host:22"},
           {"@abstract:name", "@abstract:name"},
           {"[::1]:7000", "[::1]:7000"}}) {
    EXPECT_EQ(redact_passwords({argument}), Arguments{expected});
  }
  EXPECT_EQ(redact_passwords({"--proxy-auth", "me:secret", "db:1"}), (Arguments{"--proxy-auth", "me:***", "db:1"}));
}

}  // namespace
}  // namespace cli
