#include "commands/common/options/option_set.h"

#include <gtest/gtest.h>

#include "commands/common/options/config_parser.h"
#include "tests/support/command_line.h"

namespace commands {
namespace {

using namespace std::chrono_literals;

struct SampleConfig {
  bool verbose = false;
  int count = 3;
  std::size_t size = 0;
  reactor::Duration timeout = 5s;
  std::string file;
  std::string mode = "fast";
  std::vector<std::string> tags;
};

class SampleParser final : public ConfigParser<SampleConfig> {
 public:
  SampleParser() {
    options_.begin_group(kTlsGroup);
    const OptionHandle a = options_.add_flag("-a", "A");
    const OptionHandle b = options_.add_flag("-b,--bee", "B");
    options_.begin_group(kAddressGroup);
    const OptionHandle c = options_.add_flag("-c", "C");
    const OptionHandle d = options_.add_flag("-d", "D");
    const OptionHandle e = options_.add_flag("-e", "E");
    options_.begin_group("Sample");
    options_.add_flag("-v,--verbose", config_.verbose, "Verbose");
    options_.add_number("--count", config_.count, 1, 10, "Count");
    options_.add_size("--size", config_.size, 2048, "Size");
    options_.add_time("-w,--timeout", config_.timeout, "Timeout");
    options_.add_file("--file", config_.file, "File");
    options_.add_choice("--mode", "MODE", config_.mode, {"fast", "slow"}, "Mode");
    options_.add_option("--address", ValueKind::host_and_port, "[HOST:]PORT", "Address");
    options_
        .add_option("--tag", ValueKind::text, "TAG", "Tag",
                    [this](const std::string& tag) { config_.tags.push_back(tag); })
        .set_repeat_policy(RepeatPolicy::append);

    const OptionHandle absent;
    options_.add_conflict_with_all({a, absent}, {b, c}, /*unless=*/{d});
    options_.add_conflict({a}, absent);
    options_.add_requirement({e}, {a, absent, b});
  }

  CommandHelp get_help() const override { return {}; }

 private:
  SampleConfig build_config(const ParsedArguments& arguments) override {
    check_operand_count(arguments.operands, 1);
    return config_;
  }

  SampleConfig config_;
};

constexpr auto parse_sample = support::parse_config<SampleParser>;

void expect_sample_errors(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [line, error] : cases) EXPECT_EQ(support::get_usage_error<SampleParser>(line), error) << line;
}

TEST(OptionSet, StoresTypedValues) {
  const SampleConfig config = parse_sample("-v --count 10 --size 2k -w 250ms --file x --mode SLOW");
  EXPECT_TRUE(config.verbose);
  EXPECT_EQ(config.count, 10);
  EXPECT_EQ(config.size, 2048);
  EXPECT_EQ(config.timeout, 250ms);
  EXPECT_EQ(config.file, "x");
  EXPECT_EQ(config.mode, "slow");
}

TEST(OptionSet, NamesOptionAndExpectedValueInError) {
  expect_sample_errors(
      {{"--count 11", "--count: invalid value '11'; expected an integer from 1 to 10"},
       {"--size 0", "--size: size '0' is out of range; expected 1 to 2048 bytes"},
       {"-w soon -w 1", "-w/--timeout: invalid time 'soon'; expected a value such as 5, 0.5, 250ms or 2m"},
       {"--file=", "--file: the value is empty"},
       {"--mode x", "--mode: invalid value 'x'; expected one of fast, slow"},
       {"one two", "too many operands at 'two'; expected at most 1"}});
}

TEST(OptionSet, AppliesRepeatPolicy) {
  EXPECT_EQ(parse_sample("--count 1 --count 2").count, 2);
  EXPECT_EQ(parse_sample("--tag a --tag b").tags, (std::vector<std::string>{"a", "b"}));
  expect_sample_errors({{"-vv --file a --file a", ""},
                        {"--file a --file b", "--file: takes one value, but was given 2"},
                        {"--address 1 --address host:2", ""},
                        {"--address host:1 --address 2", "--address: takes one value, but was given 2"}});
}

TEST(OptionSet, ChecksConflictsAndRequirements) {
  expect_sample_errors({{"-ab", ""},
                        {"-bc", ""},
                        {"-abc", "-a cannot be used with -b/--bee and -c unless -d is given"},
                        {"-abcd", ""},
                        {"-e", "-e requires -a or -b/--bee"},
                        {"-ea", ""},
                        {"-eb", ""}});
}

TEST(OptionSet, TakesDefaultTextFromTarget) {
  const SampleParser parser;
  EXPECT_EQ(parser.options().find_option("--count")->default_text, "3");
  EXPECT_EQ(parser.options().find_option("-w")->default_text, "5 s");
  EXPECT_EQ(parser.options().find_option("--mode")->default_text, "fast");
  EXPECT_EQ(parser.options().find_option("--size")->default_text, "");
}

TEST(OptionSet, ListsOwnGroupsBeforeSharedGroups) {
  const SampleParser parser;
  std::vector<std::string_view> headings;
  for (const OptionSet::Group& group : parser.options().get_groups()) headings.push_back(group.heading);
  EXPECT_EQ(headings, (std::vector<std::string_view>{"Sample", kAddressGroup, kTlsGroup, kGeneralGroup}));
}

}  // namespace
}  // namespace commands
