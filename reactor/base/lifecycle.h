#pragma once

#include <cassert>

namespace reactor {

// Performs a state transition and asserts that it goes forward. State must declare its enumerators in lifecycle order.
template <class State>
void advance_state(State& state, State next) {
  assert(state < next);
  state = next;
}

}  // namespace reactor
