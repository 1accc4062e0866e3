// Fuzzes LineDecoder, and the chat protocol's parser and sanitizer on each decoded line.
#include <algorithm>

#include "commands/chat/protocol.h"
#include "commands/chat/script_checker.h"
#include "commands/common/text/format.h"
#include "reactor/handlers/line_decoder.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/pipeline_runner.h"

namespace {

constexpr std::size_t kDecoderMaxLineBytes = 24;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return (byte < 0x20 && byte != '\t') || byte == 0x7f; });
}

void check_chat_line(std::string_view line) {
  using namespace commands::chat;
  std::string sanitized;
  std::string sanitized_twice;
  append_sanitized(sanitized, line);
  append_sanitized(sanitized_twice, sanitized);
  require(!has_control_character(sanitized) && sanitized == sanitized_twice,
          "sanitizing removes control characters, and is idempotent");
  require(!has_control_character(commands::escape_control_characters(line)), "escaped text has no control characters");
  const Request request = Request::parse(strip_line_ending(line));
  require(request.command.empty() || request.command[0] == '/', "a command starts with a slash");
  require(!is_valid_nick(request.text) || request.text.size() <= kMaxNickBytes,
          "a valid nick has at most kMaxNickBytes");
  require(request.format_rejection().empty() || is_rejection(request.format_rejection()),
          "is_rejection() matches every rejection");

  ScriptChecker checker([](const std::string& /*message*/) {});
  const std::string translated = checker.translate_lines(line);
  const Request received = Request::parse(strip_line_ending(translated));
  require(received.command.empty() || received.is_known_command(), "a script sends no unknown command");
  checker.check_server_line(line);
}

}  // namespace

void fuzz(std::string_view input) {
  const auto add_decoder = [](reactor::Channel& channel) {
    channel.add_last<reactor::LineDecoder>(kDecoderMaxLineBytes, [] {});
  };
  const PipelineResult unsplit = run_pipeline(input, SIZE_MAX, add_decoder);
  require(unsplit == run_pipeline(input, input.size() % 7 + 1, add_decoder),
          "lines do not depend on how reads are split");
  for (const std::string& line : unsplit.messages) {
    require(line.size() <= kDecoderMaxLineBytes + 2 && line.find('\n') >= line.size() - 1,
            "a decoded line is within the limit, and has no inner newline");
    check_chat_line(line);
  }
}
