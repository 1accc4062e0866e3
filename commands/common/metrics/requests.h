#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Both parsers take all input received so far. A result other than `incomplete` is final: more input cannot change it.
namespace commands::metrics {

enum class Query : std::uint8_t { incomplete, invalid, sample, connections };

// A query on the stats socket is one line with one of these keywords, in any letter case.
inline constexpr std::string_view kSampleQuery = "sample";
inline constexpr std::string_view kConnectionsQuery = "connections";
inline constexpr std::size_t kMaxQueryBytes = 64;

Query parse_query(std::string_view input);

enum class HttpRequest : std::uint8_t { incomplete, invalid, too_large, method_not_allowed, not_found, metrics };

// Includes the request line and all headers.
inline constexpr std::size_t kMaxHttpRequestBytes = 16 * 1024;

HttpRequest parse_http_request(std::string_view input);

}  // namespace commands::metrics
