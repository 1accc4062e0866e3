#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cli {

// Returns "; did you mean X?" for the candidate that `input` is a misspelling or a part of, or else an empty string.
std::string format_suggestion(std::string_view input, const std::vector<std::string>& candidates);

}  // namespace cli
