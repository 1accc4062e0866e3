#include "commands/chat/script_checker.h"

#include <gtest/gtest.h>

namespace commands::chat {
namespace {

using Messages = std::vector<std::string>;

class ScriptCheckerTest : public testing::Test {
 protected:
  Messages messages;
  ScriptChecker checker{[this](const std::string& message) { messages.push_back(message); }};
};

TEST_F(ScriptCheckerTest, EscapesOnlyUnknownCommands) {
  for (const char* line : {"text\n", "//tmp\n", "/usr/bin/ld: no\n", "/WHO\r\n", "/help", "/msg a b\n", "\n"}) {
    EXPECT_EQ(checker.translate_lines(line), line);
  }
  EXPECT_EQ(checker.translate_lines("/tmp is full\r\n"), "//tmp is full\r\n");
  EXPECT_EQ(checker.translate_lines("\uFEFF/quitting"), "//quitting");
  EXPECT_EQ(messages, Messages{});
}

TEST_F(ScriptCheckerTest, MatchesEachRejectionToItsLine) {
  for (const char* line : {"/msg ada hi\n", "text\n", "/msg bob hi\n", "/nick ada\n", "/msg bob\n"})
    checker.translate_lines(line);
  for (const char* line :
       {"<eve> * Nobody here is called 'ada'", "* Nobody joined", "* Nobody here is called 'bob'; see /who",
        "* The nick ada is taken; you are still ci", "* Usage: /msg NICK TEXT"}) {
    checker.check_server_line(line);
  }
  EXPECT_EQ(messages, (Messages{"line 3 of stdin was not posted: Nobody here is called 'bob'; see /who",
                                "line 4 of stdin was not posted: The nick ada is taken; you are still ci",
                                "line 5 of stdin was not posted: Usage: /msg NICK TEXT"}));
}

TEST_F(ScriptCheckerTest, RejectedInitialNickIsNotLostLine) {
  checker.expect_initial_nick("ci");
  checker.translate_lines("/nick ci\n");
  checker.check_server_line("* Welcome! You are guest2. Choose a name");
  checker.check_server_line("* guest1 is now known as ci");
  checker.check_server_line("* The nick ci is taken; you are still guest2");
  EXPECT_EQ(checker.lost_line_count(), 0);
  checker.check_server_line("* The nick ci is taken; you are still guest2");
  EXPECT_EQ(checker.lost_line_count(), 1);
  EXPECT_EQ(messages.size(), 2);
}

TEST_F(ScriptCheckerTest, RejectionAfterInitialNickWasAcceptedIsLostLine) {
  checker.expect_initial_nick("ci");
  for (const char* line : {"/nick other\n", "/nick ci\n"}) checker.translate_lines(line);
  checker.check_server_line("* Welcome! You are guest2. Choose a name");
  checker.check_server_line("* guest2 is now known as ci");
  checker.check_server_line("* The nick ci is taken; you are still other");
  EXPECT_EQ(checker.lost_line_count(), 1);
}

TEST_F(ScriptCheckerTest, CountsRejectionOfEvictedCommand) {
  for (std::size_t count = 0; count < 2 * ScriptChecker::kMaxPendingCommandCount; ++count) {
    checker.translate_lines("/msg n" + std::to_string(count) + " hi\n");
  }
  checker.check_server_line("* Nobody here is called 'n5'; see /who");
  EXPECT_EQ(checker.lost_line_count(), 1);
}

TEST_F(ScriptCheckerTest, DropsLinesAfterQuitAndReportsNonBlankOnes) {
  checker.translate_lines("/QUIT\n");
  for (const char* line : {"\r\n", " \n", "late\n"}) EXPECT_EQ(checker.translate_lines(line), "");
  EXPECT_EQ(messages, Messages{"line 4 of stdin was not posted: 'late' follows /quit"});
}

}  // namespace
}  // namespace commands::chat
