#include "reactor/buffer/pipe_pool.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <vector>

#include "reactor/base/error.h"

namespace reactor {
namespace {

// Linux limits the pipes of one user to 64 MiB in total, and gives later pipes a minimal capacity. One process uses
// about half of that.
constexpr int kMaxPipeCount = 32;
// While more pipes than this are open, a released pipe is closed and not pooled.
constexpr int kMaxPooledPipeCount = 16;
// After a failure to open or grow a pipe, the pool retries only once in this many requests.
constexpr int kRequestsPerRetry = 256;

std::atomic<int> open_pipe_count = 0;

// A pipe that is counted in open_pipe_count.
struct CountedPipe : Pipe {
  explicit CountedPipe(Pipe pipe) : Pipe(std::move(pipe)) { ++open_pipe_count; }
  ~CountedPipe() { --open_pipe_count; }
};

// A thread's free pipes.
struct PipePool {
  std::shared_ptr<Pipe> acquire_pipe() {
    if (free_pipes.empty()) return try_open_pipe();
    auto pipe = std::move(free_pipes.back());
    free_pipes.pop_back();
    return pipe;
  }

  std::shared_ptr<Pipe> try_open_pipe() {
    if (open_pipe_count >= kMaxPipeCount || --requests_until_retry > 0) return nullptr;
    requests_until_retry = kRequestsPerRetry;
    try {
      auto pipe = std::make_shared<CountedPipe>(Pipe::open(O_NONBLOCK));
      if (!Pipe::try_grow_capacity(pipe->writer.get())) return nullptr;
      requests_until_retry = 0;
      return pipe;
    } catch (const Error&) {
      return nullptr;
    }
  }

  std::vector<std::shared_ptr<Pipe>> free_pipes;
  int requests_until_retry = 0;
};

thread_local PipePool pipe_pool;

}  // namespace

Pipe Pipe::open(int flags) {
  std::array<int, 2> fds{};
  check_syscall(pipe2(fds.data(), flags | O_CLOEXEC), "cannot create a pipe");
  return {UniqueFd(fds[0]), UniqueFd(fds[1])};
}

bool Pipe::try_grow_capacity(int fd) {
  constexpr int kCapacity = kBulkCapacity;
  return fcntl(fd, F_GETPIPE_SZ) >= kCapacity || fcntl(fd, F_SETPIPE_SZ, kCapacity) >= 0;
}

PipedBytes PipedBytes::acquire() { return PipedBytes(pipe_pool.acquire_pipe()); }

PipedBytes& PipedBytes::operator=(PipedBytes other) noexcept {
  pipe_.swap(other.pipe_);
  std::swap(size_, other.size_);
  return *this;
}

PipedBytes::~PipedBytes() {
  // A pipe that still holds bytes is closed, because reusing it would leak them into another connection.
  if (pipe_ && size_ == 0 && open_pipe_count <= kMaxPooledPipeCount) pipe_pool.free_pipes.push_back(std::move(pipe_));
}

}  // namespace reactor
