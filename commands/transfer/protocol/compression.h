#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "reactor/base/error.h"

// zstd, for one chunk at a time. Thread-safe: each thread has its own contexts.
namespace commands::transfer {

// Returns the compressed size, or null if the result does not fit in `output`.
std::optional<std::size_t> compress(std::string_view input, std::span<char> output, int level);
// Fails unless `input` decompresses to exactly the size of `output`.
reactor::Result<> decompress(std::string_view input, std::span<char> output);

}  // namespace commands::transfer
