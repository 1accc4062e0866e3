#pragma once

#include <unistd.h>

#include <string_view>

#include "reactor/base/error.h"
#include "reactor/buffer/payload.h"

namespace support {

// Returns `text` as PipedBytes, or as a Slice if no pipe is available.
inline reactor::Payload make_piped_payload(std::string_view text) {
  reactor::PipedBytes piped = reactor::PipedBytes::acquire();
  if (!piped) return text;
  const ssize_t byte_count = reactor::check_syscall(::write(piped.pipe().writer.get(), text.data(), text.size()));
  piped.record_write(static_cast<std::size_t>(byte_count));
  return piped;
}

}  // namespace support
