#pragma once

namespace reactor {

// Base class for objects that need a stable address because callbacks point to them. Disables copy and move.
class NonCopyable {
 public:
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;

 protected:
  NonCopyable() = default;
  ~NonCopyable() = default;
};

}  // namespace reactor
