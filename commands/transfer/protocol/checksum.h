#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace commands::transfer {

// An XXH3-128 hash value.
struct Digest {
  bool operator==(const Digest&) const = default;
  // As xxh128sum prints it.
  std::string to_string() const;

  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

// The running checksum of a stream. A copy continues independently.
class Checksum {
 public:
  Checksum();
  Checksum(const Checksum& other);
  Checksum& operator=(const Checksum& other);

  void append(std::string_view bytes);
  Digest get_digest() const;
  // The number of bytes appended.
  std::uint64_t size() const { return size_; }

 private:
  struct StateDeleter {
    void operator()(XXH3_state_s* state) const;
  };

  std::unique_ptr<XXH3_state_s, StateDeleter> state_;
  std::uint64_t size_ = 0;
};

}  // namespace commands::transfer
