#pragma once

#include <cstddef>

namespace support {

// Returns the number of operator new calls on this thread.
std::size_t get_allocation_count();

}  // namespace support
