#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "reactor/base/unique_fd.h"
#include "reactor/channel/stream.h"

namespace reactor {

// A connected TCP or Unix stream socket.
class SocketStream final : public Stream {
 public:
  // `pending_error` is an errno that was already read from SO_ERROR. take_error() returns it first.
  SocketStream(UniqueFd socket, Family family, int pending_error = 0);

  int fd() const override { return socket_.get(); }
  Kind kind() const override { return Kind::connection; }

  IoResult read(std::span<char> buffer) override;
  IoResult read_into(const Pipe& pipe) override;
  IoResult discard() override;
  IoResult write(std::span<const iovec> buffers) override;
  IoResult write_from(const Pipe& pipe, std::size_t count) override;
  std::optional<std::size_t> get_unacknowledged_bytes() const override;
  bool is_shutdown_unacknowledged() const override;

  int shutdown_output() override;
  int take_error() override;
  int prepare_close() override;

  SocketAddress peer_address() const override;
  SocketAddress local_address() const override;
  std::optional<Duration> get_round_trip_time() const override;

 private:
  UniqueFd socket_;
  bool is_tcp_;
  bool is_fin_sent_ = false;
  std::uint8_t pending_error_;
};

}  // namespace reactor
