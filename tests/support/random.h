#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

namespace support {

// A deterministic random number generator: the same seed produces the same sequence.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed * kMultiplier + 1) { engine_.discard(2); }

  // Returns a value from 0 to `count` - 1.
  std::size_t next_below(std::size_t count) { return (engine_() >> 24) % count; }
  bool is_one_in(std::size_t count) { return next_below(count) == 0; }
  // Returns a value from 1 to `max_value`, with every order of magnitude equally likely.
  std::size_t next_log_uniform(std::size_t max_value) {
    return 1 + next_below(std::max<std::size_t>(
                   max_value >> next_below(static_cast<std::size_t>(std::bit_width(max_value))), 1));
  }

  template <class T>
  T pick_one(std::initializer_list<T> choices) {
    return choices.begin()[next_below(choices.size())];
  }

  std::string next_bytes(std::size_t count) {
    std::string text(count, '\0');
    for (char& byte : text) byte = static_cast<char>(next_below(256));
    return text;
  }

 private:
  // Knuth's generator is cheap to seed, which matters for a million seeds. Only its high bits are used.
  static constexpr std::uint64_t kMultiplier = 6364136223846793005;
  std::linear_congruential_engine<std::uint64_t, kMultiplier, 1442695040888963407, 0> engine_;
};

}  // namespace support
