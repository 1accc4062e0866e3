#pragma once

#include <functional>
#include <utility>

namespace reactor {

// A move-only function. Captures of up to three pointers are stored inline, without an allocation.
template <class Signature>
using Callback = std::move_only_function<Signature>;

using Task = Callback<void()>;

}  // namespace reactor
