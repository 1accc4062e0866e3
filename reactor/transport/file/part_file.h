#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reactor/base/non_copyable.h"
#include "reactor/base/unique_fd.h"

namespace reactor {

// Writes the file PATH atomically: the data goes to PATH.part, which is locked, and is renamed when it is complete. The
// methods block, so they belong on a WorkerPool. They throw Error on failure.
class PartFile : NonCopyable {
 public:
  static constexpr std::string_view kSuffix = ".part";

  // Syncs the data, through a descriptor of its own, so that it can run on one thread while another appends.
  class Syncer {
   public:
    explicit Syncer(const PartFile& file);
    // Waits until what has been appended is on the storage device.
    void sync() const;

   private:
    std::string part_path_;
    UniqueFd fd_;
  };

  // What to do if PATH exists.
  enum class OnExisting { fail, replace };

  // Opens or creates PATH.part, and keeps its content. The error code is EEXIST if `on_existing` rejects PATH,
  // kNotRegularFile if either name is anything but a regular file, EPERM if PATH.part belongs to another user, and
  // EWOULDBLOCK if another process has the lock.
  PartFile(std::string path, OnExisting on_existing);
  // Keeps PATH.part, unless it is empty and unused.
  ~PartFile();

  std::uint64_t size() const { return size_; }
  // Fills `buffer`, and returns a smaller count only at EOF.
  std::size_t read(std::uint64_t offset, std::span<char> buffer) const;
  // Drops any content from `offset` on, which must not be past the end, and appends `bytes`.
  void write_tail(std::uint64_t offset, std::string_view bytes);
  // Makes the destructor keep PATH.part even if it is empty.
  void mark_used() { is_used_ = true; }
  // Renames PATH.part to PATH, durably. Sync the data first.
  void commit();

 private:
  bool open_and_lock(mode_t mode);
  void check_owner(const struct stat& status, const std::optional<struct stat>& replaced_status) const;
  std::string get_directory() const;
  bool is_at_part_path() const;
  void sync_directory() const;

  std::string path_;
  std::string part_path_;
  OnExisting on_existing_;
  UniqueFd fd_;
  std::uint64_t size_ = 0;
  bool is_used_ = false;
};

}  // namespace reactor
