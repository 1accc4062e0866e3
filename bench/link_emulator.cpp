// Joins two TUN devices with a link that has a fixed rate, delay and loss, for kernels without netem.
//
//   link_emulator TUN_A TUN_B MEGABITS_PER_SECOND ROUND_TRIP_MS LOSS_PROBABILITY
//
// Prints "ready" once both devices exist, and runs until stdin closes.
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <deque>
#include <print>
#include <random>
#include <string>
#include <system_error>
#include <tuple>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

// The bottleneck drops a packet that would queue for longer than this.
constexpr auto kMaxQueueDelay = std::chrono::milliseconds(40);

struct LinkOptions {
  double nanoseconds_per_byte;
  nanoseconds one_way_delay;
  double loss_probability;
};

int open_tun(const char* name) {
  const int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  ifreq request{};
  request.ifr_flags = IFF_TUN | IFF_NO_PI;
  std::strncpy(request.ifr_name, name, IFNAMSIZ - 1);
  if (fd < 0 || ioctl(fd, TUNSETIFF, &request) != 0) throw std::system_error(errno, std::system_category(), name);
  return fd;
}

// One direction of the link.
class DelayQueue {
 public:
  DelayQueue(int input_fd, int output_fd, LinkOptions options)
      : input_fd_(input_fd), output_fd_(output_fd), options_(options), is_lost_(options.loss_probability) {}

  void read_packets(Clock::time_point now) {
    char buffer[65536];
    for (ssize_t size; (size = read(input_fd_, buffer, sizeof buffer)) > 0;) {
      if (is_lost_(random_engine_) || busy_until_ - now > kMaxQueueDelay) continue;
      const nanoseconds transmission_time(std::llround(static_cast<double>(size) * options_.nanoseconds_per_byte));
      busy_until_ = std::max(busy_until_, now) + transmission_time;
      packets_.push_back({busy_until_ + options_.one_way_delay, std::string(buffer, buffer + size)});
    }
  }

  void write_due_packets(Clock::time_point now) {
    for (; !packets_.empty() && packets_.front().deadline <= now; packets_.pop_front()) {
      // The write fails while the device is down, which is a lost packet.
      std::ignore = write(output_fd_, packets_.front().data.data(), packets_.front().data.size());
    }
  }

  Clock::time_point get_next_deadline(Clock::time_point fallback) const {
    return packets_.empty() ? fallback : packets_.front().deadline;
  }

 private:
  struct Packet {
    Clock::time_point deadline;
    std::string data;
  };

  int input_fd_;
  int output_fd_;
  LinkOptions options_;
  std::mt19937 random_engine_{1};
  std::bernoulli_distribution is_lost_;
  Clock::time_point busy_until_;
  std::deque<Packet> packets_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) {
    std::println(stderr, "usage: link_emulator TUN_A TUN_B MEGABITS_PER_SECOND ROUND_TRIP_MS LOSS_PROBABILITY");
    return 2;
  }
  const int fd_a = open_tun(argv[1]);
  const int fd_b = open_tun(argv[2]);
  const LinkOptions options{8000 / std::stod(argv[3]), nanoseconds(std::llround(std::stod(argv[4]) * 5e5)),
                            std::stod(argv[5])};
  DelayQueue forward(fd_a, fd_b, options);
  DelayQueue backward(fd_b, fd_a, options);
  std::println("ready");
  std::fflush(stdout);

  pollfd poll_fds[] = {{fd_a, POLLIN, 0}, {fd_b, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
  while (poll_fds[2].revents == 0) {
    const auto now = Clock::now();
    for (DelayQueue* queue : {&forward, &backward}) {
      queue->read_packets(now);
      queue->write_due_packets(now);
    }
    const auto fallback = now + std::chrono::milliseconds(500);
    const nanoseconds timeout =
        std::min(forward.get_next_deadline(fallback), backward.get_next_deadline(fallback)) - now;
    // The minimum batches the packets that are due, which leaves more CPU time to the measured tools.
    const timespec poll_timeout{0, std::clamp<long>(timeout.count(), 200'000, 500'000'000)};
    ppoll(poll_fds, 3, &poll_timeout, nullptr);
  }
}
