#include "commands/transfer/sender/source_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reactor/base/lifecycle.h"

namespace commands::transfer {

using reactor::Slice;

SourceReader::SourceReader(Source& source, Listener& listener, std::size_t block_bytes, std::uint64_t comparison_bytes)
    : source_(source), listener_(listener), block_bytes_(block_bytes), prefix_(comparison_bytes) {
  source.start();
  for (std::size_t count = 0; count < kMaxPendingReadCount && comparison_bytes > 0; ++count) read_prefix();
}

void SourceReader::read_prefix() {
  source_.read(block_bytes_, [this](const Slice& data) { on_prefix_read(data); });
}

void SourceReader::on_prefix_read(const Slice& data) {
  if (state_ != State::comparing || checkpoints_.size() == prefix_.get_total_count()) return;
  // A file in /sys is shorter than its size. A checkpoint that does not match ends the comparison.
  if (data.empty()) return add_checkpoint({});
  prefix_.append(data.view());
  while (checkpoints_.size() < prefix_.checkpoints().size()) {
    add_checkpoint(prefix_.checkpoints()[checkpoints_.size()].get_digest());
  }
  read_prefix();
}

void SourceReader::add_checkpoint(Digest digest) {
  listener_.on_checkpoint(checkpoints_.emplace_back(checkpoints_.size(), digest));
}

reactor::Result<> SourceReader::resume_at(std::uint64_t offset) {
  const auto checkpoint = std::ranges::find(prefix_.checkpoints(), offset, &Checksum::size);
  const bool is_valid =
      state_ == State::comparing ? offset == 0 || checkpoint != prefix_.checkpoints().end() : offset == start_offset_;
  if (!is_valid) return std::unexpected(reactor::Error(fmt::format("start offset {} is not a checkpoint", offset)));
  if (state_ != State::comparing) return {};
  reactor::advance_state(state_, State::streaming);
  checkpoints_.clear();
  start_offset_ = offset;
  if (offset > 0) checksum_ = *checkpoint;
  if (prefix_.prefix_bytes() > 0) source_.seek(offset);
  return {};
}

void SourceReader::read_until(std::uint64_t limit_offset) {
  while (state_ == State::streaming && pending_read_count_ < kMaxPendingReadCount &&
         get_read_offset() + (pending_read_count_ + 1) * block_bytes_ <= limit_offset) {
    ++pending_read_count_;
    source_.read(block_bytes_, [this](Slice data) { on_stream_read(std::move(data)); });
  }
}

void SourceReader::on_stream_read(Slice data) {
  --pending_read_count_;
  if (state_ != State::streaming) return;
  const std::uint64_t offset = get_read_offset();
  if (data.empty()) {
    stop();
    return listener_.on_source_end(end_.emplace(offset, checksum_.get_digest()));
  }
  checksum_.append(data.view());
  // A short read is copied, so that it does not retain a whole block.
  listener_.on_source_data(offset, data.size() > block_bytes_ / 2 ? std::move(data) : Slice::copy_of(data.view()));
}

}  // namespace commands::transfer
