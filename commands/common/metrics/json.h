#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/sample.h"

// The JSON formats of both the server and the `stats` client. They share one source file, because nlohmann/json is
// slow to compile.
namespace commands::metrics {

// The output of --json: one line, including the LF.
std::string format_json(const Report& report);

// A response on the stats socket is JSON Lines: zero or more arrays of connections, then the sample as an object.
std::string encode_connections(const std::vector<ConnectionSample>& connections);
std::string encode_sample(const Sample& sample);
// Merges one line of a response into `sample`. Returns true for the last line. Throws reactor::Error (EPROTO) if
// `line` is invalid.
bool decode_response_line(std::string_view line, Sample& sample);

}  // namespace commands::metrics
