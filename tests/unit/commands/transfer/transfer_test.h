#pragma once

#include "commands/transfer/protocol/status.h"
#include "tests/support/loop_test.h"
#include "tests/support/transfer_fakes.h"

namespace commands::transfer {

// A fixture for one state machine, whose peer is scripted.
class TransferTest : public support::LoopTest {
 protected:
  void run_for(reactor::Duration duration) {
    bool is_done = false;
    const reactor::Timer timer = loop->schedule(duration, [&is_done] { is_done = true; });
    while (!is_done) loop->run_turn();
  }

  TransferObserver make_observer(auto& machine) {
    return {.on_complete = [this, &machine](const CommandResult& machine_result) {
      result = machine_result;
      machine->close(machine_result, [] {});
    }};
  }

  // Returns "STATUS: MESSAGE", or "running".
  std::string describe_result() const {
    return result ? fmt::format("{}: {}", result->exit_code(), result->message) : "running";
  }

  std::optional<CommandResult> result;
  support::FakeExecutor executor{*loop, support::generate_no_delay};
  support::FakeConnection first;
  support::FakeConnection second;
};

}  // namespace commands::transfer
