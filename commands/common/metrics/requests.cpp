#include "commands/common/metrics/requests.h"

#include <algorithm>
#include <string>
#include <vector>

#include "commands/common/text/strings.h"

namespace commands::metrics {
namespace {

// RFC 9112, section 3.2: a server must also accept a request target in absolute form.
std::string_view extract_path(std::string_view target) {
  constexpr std::string_view kScheme = "http://";
  target = target.substr(0, target.find('?'));
  if (to_lower(target.substr(0, kScheme.size())) != kScheme) return target;
  return target.substr(std::min(target.find('/', kScheme.size()), target.size()));
}

}  // namespace

Query parse_query(std::string_view input) {
  const std::size_t line_end = input.substr(0, kMaxQueryBytes).find('\n');
  if (line_end == std::string_view::npos) return input.size() < kMaxQueryBytes ? Query::incomplete : Query::invalid;
  const std::string keyword = to_lower(trim_whitespace(input.substr(0, line_end)));
  if (keyword == kSampleQuery) return Query::sample;
  return keyword == kConnectionsQuery ? Query::connections : Query::invalid;
}

HttpRequest parse_http_request(std::string_view input) {
  const auto unterminated_result =
      input.size() < kMaxHttpRequestBytes ? HttpRequest::incomplete : HttpRequest::too_large;
  std::string_view head = input.substr(0, kMaxHttpRequestBytes);
  // RFC 9112, section 2.2, allows leading empty lines, and a bare LF as the line terminator.
  head.remove_prefix(std::min(head.find_first_not_of("\r\n"), head.size()));
  const std::size_t line_end = head.find('\n');
  if (line_end == std::string_view::npos) return unterminated_result;

  const std::vector<std::string> fields = split(trim_whitespace(head.substr(0, line_end)), ' ');
  if (fields.size() != 3) return HttpRequest::invalid;
  const std::string& method = fields[0];
  const std::string& target = fields[1];
  const std::string& version = fields[2];
  if (version != "HTTP/1.1" && version != "HTTP/1.0") return HttpRequest::invalid;
  if (!head.contains("\n\r\n") && !head.contains("\n\n")) return unterminated_result;
  if (extract_path(target) != "/metrics") return HttpRequest::not_found;
  return method == "GET" ? HttpRequest::metrics : HttpRequest::method_not_allowed;
}

}  // namespace commands::metrics
