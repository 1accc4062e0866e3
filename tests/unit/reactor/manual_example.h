#pragma once

#include "reactor/bootstrap/server_bootstrap.h"
#include "reactor/handlers/line_decoder.h"

inline constexpr std::size_t kMaxLineBytes = 1024;

// Echoes each line, prefixed with its line number.
class LineNumberHandler final : public reactor::Handler {
  void on_read(reactor::Payload line) override {
    write(reactor::Slice::copy_of(std::to_string(++line_count_) + " "));
    write(std::move(line));
  }
  // Back-pressure: stop reading while the outbound buffer is full.
  void on_writability_changed() override { set_reading(is_writable()); }
  void on_input_closed() override { close(reactor::CloseMode::flush); }

  std::uint64_t line_count_ = 0;
};

// Runs the server on the calling thread until `loop` is shut down.
inline void run_server(reactor::EventLoop& loop, const std::function<void(reactor::SocketAddress)>& on_listening) {
  loop.attach_current_thread();
  reactor::ServerSettings settings;
  settings.initializer = [](reactor::Channel& channel) {
    const auto on_too_long = [&channel] { channel.close(reactor::CloseMode::reset); };
    channel.add_last<reactor::LineDecoder>(kMaxLineBytes, on_too_long);
    channel.add_last<LineNumberHandler>();
  };
  reactor::ServerBootstrap server(loop, settings);
  server.bind({.host = "127.0.0.1"}).add_listener([&](const auto& bound) { on_listening(bound.value().front()); });
  loop.run();
}
