#include "tests/support/fake_kernel.h"

#include <algorithm>

namespace support {

using reactor::Duration;
using reactor::Events;
using reactor::ReadyKey;
using reactor::SelectionKey;

class FakeKernel::Selector final : public reactor::Selector {
 public:
  explicit Selector(FakeKernel& kernel) : kernel_(kernel) { ++kernel_.open_selector_count; }
  ~Selector() override { --kernel_.open_selector_count; }

  void add(int fd, SelectionKey key, Events interest) override {
    // The loop's eventfd has no FakeDescriptor, and is never ready.
    if (FakeDescriptor* descriptor = kernel_.find_descriptor(fd)) entries_.push_back({descriptor, key, interest});
  }

  void modify(int fd, SelectionKey key, Events interest) override {
    const auto entry = std::ranges::find(entries_, kernel_.find_descriptor(fd), &Entry::descriptor);
    if (entry == entries_.end()) throw reactor::Error::from_errno(ENOENT);
    *entry = {entry->descriptor, key, interest};
  }

  void remove(int fd) override {
    std::erase_if(entries_, [descriptor = kernel_.find_descriptor(fd)](const Entry& entry) {
      return entry.descriptor == descriptor;
    });
  }

  std::span<const ReadyKey> select(Duration timeout) override {
    ++kernel_.select_count;
    kernel_.last_timeout = timeout;
    kernel_.on_select(collect_ready_keys().empty() ? timeout : Duration::zero());
    return collect_ready_keys();
  }

  void sleep_for(Duration duration) override {
    ++kernel_.sleep_count;
    FakeClock::advance(duration);
  }

 private:
  struct Entry {
    FakeDescriptor* descriptor;
    SelectionKey key;
    Events interest;
  };

  std::span<const ReadyKey> collect_ready_keys() {
    // Sources and sinks are treated as shared with another process, so closing one does not remove it from the
    // selector.
    std::erase_if(entries_, [](const Entry& entry) {
      return entry.descriptor->is_closed && entry.descriptor->kind == FakeDescriptor::Kind::connection;
    });
    ready_keys_.clear();
    for (const Entry& entry : entries_) {
      const auto events =
          static_cast<Events>(entry.descriptor->get_ready_events() & (entry.interest | reactor::kHangup));
      if (events != 0) ready_keys_.push_back({entry.key, events});
    }
    return ready_keys_;
  }

  FakeKernel& kernel_;
  std::vector<Entry> entries_;
  std::vector<ReadyKey> ready_keys_;
};

reactor::LoopOptions FakeKernel::make_loop_options(reactor::LoopOptions options) {
  options.clock = FakeClock::now;
  options.open_selector = [this] {
    if (fails_to_open_selector) throw reactor::Error::from_errno(EMFILE);
    return std::make_unique<Selector>(*this);
  };
  return options;
}

FakeDescriptor& FakeKernel::add_descriptor(FakeDescriptor::Kind kind) {
  constexpr int kFirstFakeFd = 1 << 24;  // Above any real descriptor.
  int fd = kFirstFakeFd;
  while (find_descriptor(fd)) ++fd;
  return descriptors_.emplace_back(FakeDescriptor{.kind = kind, .fd = fd});
}

FakeDescriptor* FakeKernel::find_descriptor(int fd) {
  for (FakeDescriptor& descriptor : descriptors_) {
    if (descriptor.fd == fd && !descriptor.is_closed) return &descriptor;
  }
  return nullptr;
}

reactor::Channel& open_channel(reactor::EventLoop& loop, FakeDescriptor& descriptor,
                               const reactor::ChannelInitializer& initializer) {
  return reactor::Channel::open(
      std::make_unique<reactor::StreamChannel>(loop, std::make_unique<FakeStream>(descriptor)), initializer);
}

}  // namespace support
