#include "commands/transfer/protocol/compression.h"

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <new>

namespace commands::transfer {
namespace {

template <auto kCreate, auto kFree>
auto* get_thread_context() {
  thread_local const std::unique_ptr<std::remove_pointer_t<decltype(kCreate())>, decltype(kFree)> context(kCreate(),
                                                                                                          kFree);
  if (!context) throw std::bad_alloc();
  return context.get();
}

}  // namespace

std::optional<std::size_t> compress(std::string_view input, std::span<char> output, int level) {
  const std::size_t result = ZSTD_compressCCtx(get_thread_context<ZSTD_createCCtx, ZSTD_freeCCtx>(), output.data(),
                                               output.size(), input.data(), input.size(), level);
  return ZSTD_isError(result) != 0 ? std::nullopt : std::optional(result);
}

// The one-shot function uses `output` as its window, so a frame cannot make it allocate.
reactor::Result<> decompress(std::string_view input, std::span<char> output) {
  const std::size_t result = ZSTD_decompressDCtx(get_thread_context<ZSTD_createDCtx, ZSTD_freeDCtx>(), output.data(),
                                                 output.size(), input.data(), input.size());
  if (result == output.size()) return {};
  std::string message;
  if (ZSTD_isError(result) == 0) {
    message = fmt::format("decompresses to {} bytes; expected {}", result, output.size());
  } else if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall) {
    message = fmt::format("decompresses past its stated size of {} bytes", output.size());
  } else {
    message = fmt::format("is not valid zstd data ({})", ZSTD_getErrorName(result));
  }
  return std::unexpected(reactor::Error(message));
}

}  // namespace commands::transfer
