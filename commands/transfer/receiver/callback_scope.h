#pragma once

#include <memory>
#include <utility>

#include "reactor/base/non_copyable.h"

namespace commands::transfer {

// Disables the callbacks that it has wrapped when it is destroyed, so that their owner can be destroyed while
// operations are pending.
class CallbackScope : reactor::NonCopyable {
 public:
  auto wrap_callback(auto callback) const {
    return [scope = std::weak_ptr(token_), callback = std::move(callback)](auto... arguments) mutable {
      if (!scope.expired()) callback(std::move(arguments)...);
    };
  }

 private:
  std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace commands::transfer
