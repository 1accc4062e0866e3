// The help, the man pages and the completion scripts.
#include <gtest/gtest.h>

#include <set>

#include "cli/command_table.h"
#include "cli/common/text.h"
#include "cli/completion/scripts.h"
#include "cli/completion/value_hints.h"
#include "cli/help/help_text.h"
#include "cli/help/man_pages.h"
#include "commands/common/text/strings.h"

namespace cli {
namespace {

struct SampleConfig {
  commands::RuntimeConfig runtime;
};

void run(const SampleConfig& /*config*/, commands::Runtime& /*runtime*/) {}

// A command whose text contains the characters that roff and the shells interpret.
class SampleParser final : public commands::ConfigParser<SampleConfig> {
 public:
  SampleParser() {
    options_.add_choice("-m,--mode", "A:B", mode_, {"one", "two"}, R"(It's [x] \n)");
    options_.add_flag("--a-flag-with-a-very-long-name", "Overrides --mode. .profile is read");
  }

  commands::CommandHelp get_help() const override {
    return {"Do 'this'", {"[OPTIONS]"}, {"First.", "Second."}, {{"Run it", "./run 'a\\b' -x\n~/b"}}};
  }

 private:
  SampleConfig build_config(const commands::ParsedArguments& /*arguments*/) override { return {}; }

  std::string mode_ = "one";
};

constexpr commands::CommandInfo kSampleTable[] = {{"sample", commands::create_command<SampleParser>}};

void expect_contains(const std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) EXPECT_TRUE(text.contains(part)) << part << "\nis not in\n" << text;
}

const std::string& get_option_help(const commands::Command& command, std::string_view name) {
  return command.options().find_option(name)->help;
}

TEST(Text, QuotesForShellOnlyIfNeeded) {
  EXPECT_EQ(commands::quote_for_shell("--proxy=a@b:1"), "--proxy=a@b:1");
  EXPECT_EQ(commands::quote_for_shell(""), "''");
  EXPECT_EQ(commands::quote_for_shell("it's $x"), R"('it'\''s $x')");
}

TEST(Text, ReplaceAllDoesNotRescanReplacement) { EXPECT_EQ(replace_all("a-a", "a", "aa"), "aa-aa"); }

TEST(HelpText, AlignsOptionsAndShowsOnlyFirstParagraph) {
  const std::string help = format_command_help(kSampleTable[0]);
  expect_contains(help, {"Usage: loopcat sample [OPTIONS]\n\nFirst.\n",
                         "\n  -m, --mode A:B              It's [x] \\n (one of: one, two; default: one)\n",
                         "\n      --a-flag-with-a-very-long-name\n                              Overrides",
                         "\n  # Run it\n  ./run 'a\\b' -x\n  ~/b\n"});
  EXPECT_FALSE(help.contains("Second"));
}

TEST(HelpText, DescribesSharedOptionsForEachCommand) {
  const auto relay = find_command("relay")->create();
  expect_contains(get_option_help(*relay, "--cert"), {"server certificate"});
  expect_contains(get_option_help(*relay, "--target-cert"), {"client certificate"});
  expect_contains(get_option_help(*relay, "--ca"), {"Require a client certificate"});
  expect_contains(get_option_help(*relay, "--target-ca"), {"Verify the server's certificate"});
  expect_contains(get_option_help(*find_command("listen")->create(), "--exec"), {"loopback"});
  EXPECT_FALSE(get_option_help(*find_command("connect")->create(), "--exec").contains("loopback"));
}

TEST(ManPage, EscapesRoffSyntax) {
  expect_contains(
      format_command_page(kSampleTable[0]),
      {R"(.Nd do \(aqthis\(aq)", "First.\n.Pp\nSecond.\n", R"(.It Fl m , Fl \-mode Ar A:B)",
       "Overrides \\fB\\-\\-mode\\fR.\n\\&.profile is read.\n", R"(\&./run \(aqa\eb\(aq \-x)", R"(\(ti/b)"});
}

TEST(CompletionScript, EscapesShellSyntax) {
  expect_contains(generate_bash_script(kSampleTable), {"values=([-m]='one two' [--mode]='one two')"});
  expect_contains(generate_zsh_script(kSampleTable),
                  {R"('sample:Do '\''this'\''')", R"('(-m --mode)--mode=[It'\''s \[x\] \\n]:A\:B: )"});
  expect_contains(generate_fish_script(kSampleTable), {R"(-a sample -d 'Do \'this\'')", R"(-d 'It\'s [x] \\n')"});
}

TEST(OperandHints, FollowOperandArity) {
  const OperandHints listen(find_command("listen")->create()->options());
  EXPECT_EQ(listen.positions.at(0).hints, "@paths @hosts @services");
  EXPECT_FALSE(listen.is_last_repeated || listen.has_command_line);

  const OperandHints wait(find_command("wait")->create()->options());
  EXPECT_EQ(wait.positions.size(), 1);
  EXPECT_TRUE(wait.is_last_repeated && wait.has_command_line);
}

TEST(CommandTable, HasUniqueOptionNamesInEachCommand) {
  for (const commands::CommandInfo& info : get_commands()) {
    const auto command = info.create();
    std::set<std::string> names;
    for (const commands::Option& option : command->options().options()) {
      for (const std::string& name : option.names) EXPECT_TRUE(names.insert(name).second) << info.name << " " << name;
    }
  }
}

}  // namespace
}  // namespace cli
