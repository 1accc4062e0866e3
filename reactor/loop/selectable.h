#pragma once

#include "reactor/loop/selector.h"

namespace reactor {

// Receives the readiness events of one descriptor.
class Selectable {
 public:
  virtual int fd() const = 0;
  virtual void on_ready(Events events) = 0;

 protected:
  ~Selectable() = default;
};

}  // namespace reactor
