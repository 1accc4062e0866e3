#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/fake_kernel.h"

// The events that reached the tail of a pipeline.
struct PipelineResult {
  bool operator==(const PipelineResult&) const = default;

  std::vector<std::string> messages;
  bool became_active = false;
  bool has_failed = false;
};

// The tail handler, which fills in a PipelineResult.
class ResultCollector final : public reactor::Handler {
 public:
  explicit ResultCollector(PipelineResult& result) : result_(result) {}

 private:
  void on_active() override { result_.became_active = true; }
  void on_read(reactor::Payload payload) override { result_.messages.emplace_back(payload.view()); }
  void on_input_closed() override { close(reactor::CloseMode::flush); }
  void on_inactive(const reactor::Error* error) override { result_.has_failed = error != nullptr; }

  PipelineResult& result_;
};

// Feeds `input` and then EOF through a real channel with the given handlers, `read_size` bytes per read.
inline PipelineResult run_pipeline(std::string_view input, std::size_t read_size,
                                   const reactor::ChannelInitializer& add_handlers) {
  PipelineResult result;
  support::FakeKernel kernel;
  reactor::EventLoop loop(kernel.make_loop_options());
  loop.attach_current_thread();
  support::FakeDescriptor& descriptor = kernel.add_descriptor();
  descriptor.reports_in_flight = false;
  support::open_channel(loop, descriptor, [&](reactor::Channel& channel) {
    add_handlers(channel);
    channel.add_last<ResultCollector>(result);
  });
  while (!descriptor.is_closed) {
    descriptor.incoming += input.substr(0, read_size);
    descriptor.has_input_eof = input.empty();
    input.remove_prefix(std::min(read_size, input.size()));
    loop.run_turn();
  }
  return result;
}
