#include "commands/transfer/protocol/checksum.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <new>

namespace commands::transfer {

std::string Digest::to_string() const { return fmt::format("{:016x}{:016x}", high, low); }

Checksum::Checksum() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

Checksum::Checksum(const Checksum& other) : Checksum() { *this = other; }

Checksum& Checksum::operator=(const Checksum& other) {
  if (this != &other) XXH3_copyState(state_.get(), other.state_.get());
  size_ = other.size_;
  return *this;
}

void Checksum::append(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  size_ += bytes.size();
}

Digest Checksum::get_digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.high64, hash.low64};
}

void Checksum::StateDeleter::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace commands::transfer
