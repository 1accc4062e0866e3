#include "cli/suggestion.h"

#include <algorithm>
#include <cstdint>

#include "commands/common/text/strings.h"

namespace cli {
namespace {

// Returns the minimum number of insertions, deletions, substitutions and adjacent transpositions between two strings.
std::size_t get_edit_distance(std::string_view from, std::string_view to) {
  std::vector distance(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& best = distance[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                       distance[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        best = std::min(best, distance[i - 2][j - 2] + 1);
      }
    }
  }
  return distance.back().back();
}

}  // namespace

std::string format_suggestion(std::string_view input, const std::vector<std::string>& candidates) {
  constexpr std::size_t kMaxInputBytes = 64;
  const std::string name = commands::to_lower(input.substr(0, kMaxInputBytes));
  const std::string stem = name.substr(std::min(name.find_first_not_of('-'), name.size()));
  // A candidate may differ in at most a third of the characters, or in one.
  std::size_t best_distance = std::max<std::size_t>(stem.size() / 3, 1) + 1;
  std::string best_candidate;
  for (const std::string& candidate : candidates) {
    const bool is_substring = stem.size() >= 3 && candidate.contains(stem);
    const std::size_t distance = std::min(get_edit_distance(name, candidate), is_substring ? std::size_t{1} : SIZE_MAX);
    if (distance < best_distance) {
      best_distance = distance;
      best_candidate = candidate;
    }
  }
  return best_candidate.empty() ? "" : "; did you mean " + best_candidate + "?";
}

}  // namespace cli
