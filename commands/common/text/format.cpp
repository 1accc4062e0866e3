#include "commands/common/text/format.h"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <iterator>

#include "commands/common/text/utf8.h"

namespace commands {

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  append_printable(escaped, text, [](std::string& output, std::string_view unprintable) {
    for (const char byte : unprintable) {
      fmt::format_to(std::back_inserter(output), "\\x{:02x}", static_cast<unsigned char>(byte));
    }
  });
  return escaped;
}

std::string format_duration(reactor::Duration duration) {
  const double seconds = reactor::to_seconds(duration);
  if (seconds == 0) return "0 s";
  // The unit changes where three significant digits would round up to 1000.
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  const auto total_seconds = std::chrono::floor<std::chrono::seconds>(duration).count();
  if (total_seconds < 3600) return fmt::format("{}m{:02}s", total_seconds / 60, total_seconds % 60);
  if (total_seconds < 86400) return fmt::format("{}h{:02}m", total_seconds / 3600, total_seconds / 60 % 60);
  return fmt::format("{}d{:02}h", total_seconds / 86400, total_seconds / 3600 % 24);
}

std::string format_bytes(double bytes) {
  static constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = bytes;
  std::size_t unit_index = 0;
  for (; value >= 999.5 && unit_index + 1 < kUnits.size(); ++unit_index) value /= 1024;
  const int precision = unit_index == 0 || value >= 99.95 ? 0 : 1;
  return fmt::format("{:.{}f} {}", value, precision, kUnits[unit_index]);
}

std::string format_count(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_time(const char* pattern, const std::tm& time) {
  std::array<char, 64> buffer;
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), pattern, &time)};
}

}  // namespace commands
