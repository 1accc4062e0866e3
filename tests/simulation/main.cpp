// simulation FIRST_SEED [COUNT]
//
// Runs the real loop, channels and handlers over simulated I/O and time. With a single seed, it prints a trace.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <set>
#include <string>

#include "reactor/base/unique_fd.h"
#include "tests/simulation/simulation.h"

namespace simulation {
namespace {

constexpr std::array kScenarios{simulate_stream, simulate_stream, simulate_stream, simulate_echo,  simulate_exec,
                                simulate_exec,   simulate_relay,  simulate_chat,   simulate_lines, simulate_transfer};
constexpr unsigned kSeedTimeoutSeconds = 60;
constexpr int kInvariantViolatedStatus = 10;

int run_seeds(std::uint64_t first_seed, std::uint64_t seed_count, volatile std::uint64_t& current_seed) {
  // Discards the sessions' warnings, which would hide the result. A replay shows them, and any sanitizer report.
  const reactor::UniqueFd original_stderr(dup(STDERR_FILENO));
  if (seed_count > 1) dup2(reactor::UniqueFd(open("/dev/null", O_WRONLY)).get(), STDERR_FILENO);
  std::set<std::string_view> reported_invariants;
  std::uint64_t failure_count = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + seed_count; ++seed) {
    current_seed = seed;
    alarm(kSeedTimeoutSeconds);
    Simulation simulation(seed, seed_count == 1);
    kScenarios[seed % kScenarios.size()](simulation);
    const char* invariant = simulation.violated_invariant();
    if (!invariant) continue;
    ++failure_count;
    if (reported_invariants.insert(invariant).second)
      fmt::print("violated: {}; replay with: simulation {}\n", invariant, seed);
  }
  dup2(original_stderr.get(), STDERR_FILENO);  // Leaks are reported at exit.
  fmt::print("{} of {} seeds failed\n", failure_count, seed_count);
  return failure_count == 0 ? 0 : kInvariantViolatedStatus;
}

}  // namespace
}  // namespace simulation

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: simulation FIRST_SEED [COUNT]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  // The seeds run in a child process, so that the parent can report the current seed after a crash.
  void* shared_memory = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto& seed = *static_cast<volatile std::uint64_t*>(shared_memory);
  if (reactor::check_syscall(fork()) == 0) {
    return simulation::run_seeds(std::stoull(argv[1]), argc > 2 ? std::stoull(argv[2]) : 1, seed);
  }
  int status = 0;
  wait(&status);
  if (status != 0 && WEXITSTATUS(status) != simulation::kInvariantViolatedStatus) {
    fmt::print("crashed or hung; replay with: simulation {}\n", std::uint64_t{seed});
  }
  return status == 0 ? 0 : 1;
}
