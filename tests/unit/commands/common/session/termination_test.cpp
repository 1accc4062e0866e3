#include "commands/common/session/termination.h"

#include <gtest/gtest.h>

#include "tests/support/random.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using reactor::Delivery;
using reactor::Duration;
using Child = SessionState::Child;
using HalfClose = TerminationPolicy::HalfClose;
using Input = SessionState::Input;
using InputWait = TerminationPolicy::InputWait;
using Output = SessionState::Output;

// One row of the decision table.
struct TestCase {
  const char* name;
  TerminationPolicy policy;
  SessionState state;
  Action expected;
};

constexpr TerminationPolicy kConnect{};
constexpr TerminationPolicy kListen{.is_receiver = true};
constexpr TerminationPolicy kKeepOpen{.input_wait = InputWait::once_started, .is_receiver = true};
constexpr TerminationPolicy kNcListen{.half_close = HalfClose::never, .input_wait = InputWait::until_eof_unless_idle};
constexpr TerminationPolicy kShutdown{.half_close = HalfClose::always, .is_receiver = true};
constexpr TerminationPolicy kNoShutdown{.half_close = HalfClose::never};
constexpr TerminationPolicy kQuit{.half_close = HalfClose::never, .quit_after = 1s};
constexpr TerminationPolicy kListenQuit{.quit_after = 0s, .is_receiver = true};
constexpr TerminationPolicy kTimeout{.idle_timeout = 1s};
constexpr TerminationPolicy kNcTimeout{.idle_timeout = 1s, .is_idle_timeout_eof = true};
constexpr TerminationPolicy kDatagram{HalfClose::never, InputWait::while_ready, 1s, 1s, false, false, true};

// clang-format off
const TestCase kTestCases[] = {
    {"mid-transfer", kConnect, {.input = Input::open}, Action::wait},
    {"input EOF", kConnect, {.input = Input::eof}, Action::half_close},
    {"no input", kConnect, {}, Action::wait},
    {"no input, -N", kShutdown, {}, Action::half_close},
    {"--no-shutdown", kNoShutdown, {.input = Input::eof}, Action::wait},
    {"EOF with a stop signal", kConnect, {.input = Input::interrupted, .has_peer_eof = true}, Action::wait},
    {"unacknowledged", kConnect, {.delivery = Delivery::pending, .has_peer_eof = true}, Action::wait_for_delivery},
    {"unwritten", kConnect, {.has_peer_eof = true, .is_output_flushed = false}, Action::wait_for_output},
    {"complete", kConnect, {.input = Input::eof, .has_peer_eof = true, .is_half_closed = true}, Action::close},
    {"input failed", kConnect, {.input = Input::failed}, Action::fail_local_input},
    {"output failed", kConnect, {.output = Output::failed, .has_peer_eof = true}, Action::fail_local_output},
    {"reader closed", kConnect, {.output = Output::reader_closed}, Action::close},
    {"reader closed, data arriving", kConnect, {.output = Output::reader_closed, .has_peer_input = true}, Action::wait},
    {"terminal", kConnect, {.input = Input::open, .has_peer_eof = true, .is_input_terminal = true}, Action::abandon_input},

    {"listen, idle stdin", kListen, {.input = Input::open, .received_bytes = 1, .has_peer_eof = true, .time_since_peer_eof = 1h}, Action::wait},
    {"nc -l, idle stdin", kNcListen, {.input = Input::open, .received_bytes = 1, .has_peer_eof = true, .time_since_peer_eof = 2s}, Action::abandon_input},
    {"nc -l, used stdin", kNcListen, {.input = Input::open, .sent_bytes = 1, .received_bytes = 1, .has_peer_eof = true, .time_since_peer_eof = 1h}, Action::wait},

    {"-k, nothing sent", kKeepOpen, {.input = Input::open, .has_peer_eof = true}, Action::abandon_input},
    {"-k, stdin ready", kKeepOpen, {.input = Input::open, .has_peer_eof = true, .is_input_ready = true}, Action::wait},
    {"-k, started", kKeepOpen, {.input = Input::open, .sent_bytes = 1, .has_peer_eof = true, .input_idle_time = 1h}, Action::wait},
    {"-k, client waiting", kKeepOpen, {.input = Input::open, .sent_bytes = 1, .has_peer_eof = true, .is_client_waiting = true, .input_idle_time = 1s}, Action::wait},
    {"-k, client waiting, stdin idle", kKeepOpen, {.input = Input::open, .sent_bytes = 1, .has_peer_eof = true, .is_client_waiting = true, .input_idle_time = 2s}, Action::preempt},
    {"-k, client waiting, peer open", kKeepOpen, {.input = Input::open, .sent_bytes = 1, .is_client_waiting = true, .input_idle_time = 1h}, Action::wait},
    {"-k, client waiting, nothing sent", kKeepOpen, {.input = Input::open, .has_peer_eof = true, .is_output_flushed = false, .is_client_waiting = true, .input_idle_time = 1h}, Action::wait_for_output},
    {"drain, data arriving", kKeepOpen, {.is_draining = true, .has_peer_input = true, .receive_idle_time = 1s, .input_idle_time = 1s}, Action::wait},
    {"drain, peer idle", kKeepOpen, {.is_draining = true, .receive_idle_time = 1s, .input_idle_time = 1s}, Action::fail_incomplete},
    {"drain, peer EOF", kKeepOpen, {.has_peer_eof = true, .is_draining = true}, Action::close},

    {"empty stdin", kListen, {.input = Input::eof, .receive_idle_time = 1s}, Action::wait},
    {"empty stdin, peer idle", kListen, {.input = Input::eof, .receive_idle_time = 2s}, Action::half_close},
    {"empty stdin, stdout blocked", kListen, {.input = Input::eof, .is_output_flushed = false, .receive_idle_time = 1h}, Action::wait},
    {"empty stdin, peer EOF", kListen, {.input = Input::eof, .has_peer_eof = true, .is_output_flushed = false}, Action::wait_for_output},
    {"stdin used by an earlier peer", kKeepOpen, {.input = Input::eof, .has_input_produced_data = true}, Action::half_close},
    {"empty stdin, -N", kShutdown, {.input = Input::eof}, Action::half_close},
    {"empty stdin, -w", kListen, {.input = Input::eof, .has_idle_timeout_expired = true}, Action::half_close},
    {"listen -q, no stdin", kListenQuit, {.receive_idle_time = 1h}, Action::wait},

    {"-q, unacknowledged", kQuit, {.input = Input::eof, .delivery = Delivery::pending, .receive_idle_time = 1h}, Action::wait_for_delivery},
    {"-q, too early", kQuit, {.input = Input::eof, .receive_idle_time = 999ms}, Action::wait},
    {"-q", kQuit, {.input = Input::eof, .receive_idle_time = 1s}, Action::close},
    {"-q, no SIOCOUTQ", kQuit, {.input = Input::eof, .delivery = Delivery::unknown, .receive_idle_time = 1s}, Action::half_close},
    {"-q, no SIOCOUTQ, half-closed", kQuit, {.input = Input::eof, .delivery = Delivery::unknown, .is_half_closed = true, .receive_idle_time = 1h}, Action::wait},

    {"-w", kTimeout, {.input = Input::open, .has_idle_timeout_expired = true}, Action::fail_idle},
    {"-w, stdout blocked", kTimeout, {.delivery = Delivery::pending, .is_output_flushed = false, .has_idle_timeout_expired = true}, Action::wait},
    {"-w, -i delaying", kTimeout, {.input = Input::open, .is_input_delayed = true, .has_idle_timeout_expired = true}, Action::wait},
    {"nc -w", kNcTimeout, {.has_idle_timeout_expired = true}, Action::close},
    {"nc -w, unacknowledged", kNcTimeout, {.delivery = Delivery::pending, .has_idle_timeout_expired = true}, Action::fail_idle},
    {"-u -w", kDatagram, {.input = Input::eof, .has_idle_timeout_expired = true}, Action::close},
    {"-u, drain", kDatagram, {.input = Input::open, .is_input_delayed = true, .is_draining = true}, Action::abandon_input},
    {"-u -W, unbounded stdin", kDatagram, {.input = Input::open, .sent_bytes_after_peer_eof = 65536, .has_peer_eof = true, .is_input_ready = true}, Action::abandon_input},

    {"status pending", kConnect, {.input = Input::eof, .child = Child::running, .input_idle_time = 1s}, Action::wait},
    {"status pending, --no-shutdown", kNoShutdown, {.input = Input::eof, .child = Child::running, .has_peer_eof = true}, Action::wait},
    {"status pending, -N", kShutdown, {.input = Input::eof, .child = Child::running}, Action::half_close},
    {"status late", kConnect, {.input = Input::eof, .child = Child::running, .input_idle_time = 2s}, Action::half_close},
    {"command succeeded", kConnect, {.input = Input::eof, .child = Child::succeeded}, Action::half_close},
    {"command failed", kConnect, {.input = Input::eof, .child = Child::failed}, Action::fail_child},
    {"command failed, output unread", kConnect, {.input = Input::open, .child = Child::failed, .is_input_ready = true, .input_idle_time = 1h}, Action::wait},
    {"command failed, stdout held open", kConnect, {.input = Input::open, .child = Child::failed, .input_idle_time = 2s}, Action::fail_child},
    {"command exited, peer sending", kConnect, {.input = Input::eof, .output = Output::reader_closed, .child = Child::succeeded, .is_half_closed = true, .has_peer_input = true, .receive_idle_time = 2s}, Action::close},
    {"command slow to read", kTimeout, {.input = Input::open, .child = Child::running, .is_output_flushed = false, .has_idle_timeout_expired = true}, Action::wait},
    {"command deadlocked", kTimeout, {.input = Input::open, .child = Child::running, .delivery = Delivery::pending, .is_output_flushed = false, .has_idle_timeout_expired = true}, Action::fail_idle},
};
// clang-format on

TEST(Termination, MatchesDecisionTable) {
  for (const TestCase& test_case : kTestCases)
    EXPECT_EQ(decide_next_action(test_case.policy, test_case.state), test_case.expected) << test_case.name;
}

// Calls `check` with random policies and states, and stops at the first seed that fails.
template <class Check>
void check_random_states(Check check) {
  for (std::uint64_t seed = 0; seed < 100'000; ++seed) {
    support::Random random(seed);
    const auto pick_bool = [&] { return random.is_one_in(2); };
    const auto pick_duration = [&] { return random.pick_one<Duration>({0s, 100ms, 500ms, 1500ms, 3s}); };
    SessionState state{
        random.pick_one({Input::absent, Input::open, Input::interrupted, Input::abandoned, Input::eof, Input::failed}),
        random.pick_one({Output::open, Output::open, Output::reader_closed, Output::failed}),
        random.pick_one({Child::none, Child::none, Child::running, Child::succeeded, Child::failed}),
        random.pick_one({Delivery::pending, Delivery::unknown, Delivery::complete}),
        random.next_below(2),
        random.next_below(2)};
    for (bool* flag : {&state.has_peer_eof, &state.is_half_closed, &state.is_input_terminal, &state.is_output_flushed,
                       &state.is_client_waiting, &state.is_draining, &state.has_idle_timeout_expired}) {
      *flag = pick_bool();
    }
    for (Duration* duration : {&state.receive_idle_time, &state.input_idle_time, &state.time_since_peer_eof})
      *duration = pick_duration();
    check(kTestCases[random.next_below(std::size(kTestCases))].policy, state);
    ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed;
  }
}

TEST(Termination, ClosesNormallyOnlyWithoutFailureOrPendingData) {
  check_random_states([](const TerminationPolicy& policy, const SessionState& state) {
    if (decide_next_action(policy, state) != Action::close) return;
    EXPECT_TRUE(state.input == Input::absent || state.input == Input::eof || state.input == Input::abandoned);
    EXPECT_TRUE(state.output != Output::failed && state.child != Child::failed && state.is_output_flushed);
    EXPECT_TRUE(state.delivery == Delivery::complete || (state.delivery == Delivery::unknown && state.has_peer_eof));
  });
}

// Session relies on this to skip two system calls.
TEST(Termination, PendingInputNeverChangesWaitAction) {
  check_random_states([](const TerminationPolicy& policy, SessionState state) {
    if (decide_next_action(policy, state) != Action::wait) return;
    for (const int mask : {1, 2, 3}) {
      state.has_peer_input = (mask & 1) != 0;
      state.is_input_ready = (mask & 2) != 0 && state.input == Input::open;
      EXPECT_EQ(decide_next_action(policy, state), Action::wait);
    }
  });
}

TEST(Termination, ActionIsStableUntilRecheckDelay) {
  check_random_states([](const TerminationPolicy& policy, const SessionState& state) {
    const Duration step = std::min<Duration>(get_recheck_delay(policy, state), 1h) - 1ns;
    SessionState later = state;
    for (Duration* duration : {&later.receive_idle_time, &later.input_idle_time, &later.time_since_peer_eof})
      *duration += step;
    EXPECT_EQ(decide_next_action(policy, later), decide_next_action(policy, state));
  });
}

}  // namespace
}  // namespace commands
