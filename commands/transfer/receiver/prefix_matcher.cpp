#include "commands/transfer/receiver/prefix_matcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <utility>

namespace commands::transfer {
namespace {

constexpr int kMaxPendingBlockCount = 4;

}  // namespace

PrefixMatcher::PrefixMatcher(Sink& sink, std::uint64_t comparison_bytes, reactor::Callback<void(Checksum)> on_done)
    : sink_(sink), on_done_(std::move(on_done)), stored_(comparison_bytes) {
  assert(comparison_bytes > 0);
  for (int count = 0; count < kMaxPendingBlockCount; ++count) read_next_block();
}

void PrefixMatcher::read_next_block() {
  const std::size_t byte_count = std::min(stored_.prefix_bytes() - requested_bytes_, kMaxChunkBytes);
  if (byte_count == 0) return;
  sink_.read(requested_bytes_, byte_count,
             scope_.wrap_callback([this, byte_count](const reactor::Slice& data) { on_block_read(data, byte_count); }));
  requested_bytes_ += byte_count;
}

void PrefixMatcher::on_block_read(const reactor::Slice& data, std::size_t expected_bytes) {
  // Another process has truncated the file, so not even the matched part can be trusted.
  if (data.size() < expected_bytes) {
    matched_count_ = 0;
    return finish();
  }
  stored_.append(data.view());
  read_next_block();
  compare_checkpoints();
}

reactor::Result<> PrefixMatcher::add_checkpoint(const Checkpoint& checkpoint) {
  const std::size_t max_index = std::min(source_digests_.size(), stored_.get_total_count() - 1);
  if (checkpoint.index > max_index) {
    return std::unexpected(
        reactor::Error(fmt::format("checkpoint has index {}; expected at most {}", checkpoint.index, max_index)));
  }
  if (checkpoint.index == source_digests_.size()) source_digests_.push_back(checkpoint.digest);
  compare_checkpoints();
  return {};
}

void PrefixMatcher::compare_checkpoints() {
  for (; matched_count_ < std::min(source_digests_.size(), stored_.checkpoints().size()); ++matched_count_) {
    if (stored_.checkpoints()[matched_count_].get_digest() != source_digests_[matched_count_]) return finish();
  }
  if (matched_count_ == stored_.get_total_count()) finish();
}

void PrefixMatcher::finish() {
  std::exchange(on_done_, nullptr)(matched_count_ > 0 ? stored_.checkpoints()[matched_count_ - 1] : Checksum());
}

std::uint64_t PrefixMatcher::get_matched_bytes() const {
  return matched_count_ > 0 ? stored_.checkpoints()[matched_count_ - 1].size() : 0;
}

}  // namespace commands::transfer
