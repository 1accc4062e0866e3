#pragma once

#include <optional>
#include <span>

#include "reactor/channel/stream.h"

namespace reactor {

// One end of a pipe that other processes may share, so O_NONBLOCK must not be set on it. splice() and RWF_NOWAIT are
// non-blocking regardless of that flag. Where RWF_NOWAIT is unsupported, as on a FIFO, bytes are spliced through a
// private staging pipe.
class PipeStream : public Stream {
 public:
  PipeStream(UniqueFd fd, Kind kind) : fd_(std::move(fd)), kind_(kind) {}

  int fd() const override { return fd_.get(); }
  Kind kind() const override { return kind_; }

  IoResult read(std::span<char> buffer) override;
  IoResult read_into(const Pipe& pipe) override;
  IoResult write(std::span<const iovec> buffers) override;
  IoResult write_from(const Pipe& pipe, std::size_t count) override;
  int take_error() override;

 private:
  const Pipe& get_staging_pipe();
  void enlarge_once();

  UniqueFd fd_;
  Kind kind_;
  bool is_enlarged_ = false;
  std::optional<Pipe> staging_pipe_;
};

}  // namespace reactor
