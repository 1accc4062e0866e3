// Fuzzes the request parsers of the stats socket and the metrics port, and the response decoder of `stats`.
#include <exception>
#include <string_view>

#include "commands/common/metrics/json.h"
#include "commands/common/metrics/requests.h"
#include "tests/fuzz/fuzz.h"

using namespace commands::metrics;

namespace {

template <class ParseResult>
void check_result_is_final(ParseResult (*parse)(std::string_view), std::string_view input) {
  const ParseResult full_result = parse(input);
  for (const std::size_t prefix_bytes : {input.size() / 2, input.size() * 7 / 8}) {
    const ParseResult prefix_result = parse(input.substr(0, prefix_bytes));
    require(prefix_result == ParseResult::incomplete || prefix_result == full_result,
            "more input does not change a final parse result");
  }
}

bool try_decode_sample(std::string_view line, Sample& sample) {
  try {
    return decode_response_line(line, sample);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  check_result_is_final(parse_query, input);
  check_result_is_final(parse_http_request, input);
  Sample sample;
  if (!try_decode_sample(input, sample)) return;
  Sample round_trip_sample;
  require(try_decode_sample(encode_sample(sample), round_trip_sample), "an encoded sample can be decoded");
}
