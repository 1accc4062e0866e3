#include "reactor/transport/file/part_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include <cassert>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "reactor/base/error.h"
#include "reactor/transport/file/output_file.h"

namespace reactor {
namespace {

constexpr mode_t kOwnerReadWrite = S_IRUSR | S_IWUSR;

// Returns null if `path` does not exist. A symbolic link is not followed.
std::optional<struct stat> find_regular_file(const std::string& path) {
  struct stat status{};
  const int result = lstat(path.c_str(), &status);
  if (result < 0 && errno == ENOENT) return std::nullopt;
  check_syscall(result, "cannot access " + path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " exists and is not a regular file", kNotRegularFile);
  return status;
}

struct stat get_file_status(const UniqueFd& file) {
  struct stat status{};
  check_syscall(fstat(file.get(), &status));
  return status;
}

// With an ACL, the group bits of the mode are its mask, and without it they would apply to the owning group. Returns
// false if `target` may now have a different ACL.
bool copy_acl(const std::string& source_path, const UniqueFd& target) {
  constexpr const char* kName = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = lgetxattr(source_path.c_str(), kName, acl.data(), acl.size());
  if (size >= 0) return fsetxattr(target.get(), kName, acl.data(), static_cast<std::size_t>(size), 0) == 0;
  // `target` may have inherited the default ACL of its directory.
  return errno == ENOTSUP || (errno == ENODATA && (fremovexattr(target.get(), kName) == 0 || errno == ENODATA));
}

// Only root can set the owner. If the group or the ACL cannot be set, the group's permissions would go to other users,
// so they are dropped. A file system without permissions, such as FAT, rejects every call.
void copy_permissions(const std::string& source_path, const struct stat& source, const UniqueFd& target,
                      mode_t added_permissions) {
  const bool has_same_group = fchown(target.get(), source.st_uid, source.st_gid) == 0 ||
                              fchown(target.get(), static_cast<uid_t>(-1), source.st_gid) == 0;
  const mode_t mask = has_same_group && copy_acl(source_path, target) ? ACCESSPERMS : S_IRWXU | S_IRWXO;
  fchmod(target.get(), (source.st_mode & mask) | added_permissions);
}

// Returns -1 and sets errno on failure.
int rename_without_replacing(const std::string& old_path, const std::string& new_path) {
  int result = renameat2(AT_FDCWD, old_path.c_str(), AT_FDCWD, new_path.c_str(), RENAME_NOREPLACE);
  // NFS does not support the flag, but link() never replaces a file either.
  if (result < 0 && errno == EINVAL) {
    result = link(old_path.c_str(), new_path.c_str());
    if (result == 0) unlink(old_path.c_str());
  }
  return result;
}

}  // namespace

PartFile::Syncer::Syncer(const PartFile& file)
    : part_path_(file.part_path_),
      fd_(check_syscall(fcntl(file.fd_.get(), F_DUPFD_CLOEXEC, 0), "cannot open " + part_path_)) {}

void PartFile::Syncer::sync() const { check_syscall(fsync(fd_.get()), "cannot sync " + part_path_); }

PartFile::PartFile(std::string path, OnExisting on_existing)
    : path_(std::move(path)), part_path_(path_ + std::string(kSuffix)), on_existing_(on_existing) {
  const std::optional<struct stat> existing = find_regular_file(path_);
  find_regular_file(part_path_);
  if (existing && on_existing == OnExisting::fail) throw Error(path_ + " exists", EEXIST);
  const bool is_reused = open_and_lock(existing ? kOwnerReadWrite : DEFFILEMODE);
  const struct stat status = get_file_status(fd_);
  if (!S_ISREG(status.st_mode) || status.st_nlink > 1) {
    throw Error(fmt::format("{} has {} hard links; expected a regular file with 1", part_path_, status.st_nlink),
                kNotRegularFile);
  }
  if (is_reused) check_owner(status, existing);
  size_ = static_cast<std::uint64_t>(status.st_size);
  // Until commit(), the owner can always reopen the file to resume.
  if (existing) copy_permissions(path_, *existing, fd_, kOwnerReadWrite);
}

PartFile::~PartFile() {
  if (!is_used_ && size_ == 0 && is_at_part_path()) unlink(part_path_.c_str());
}

// Returns true if the file existed. The previous holder of the lock may rename or delete it before flock().
bool PartFile::open_and_lock(mode_t mode) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const int new_fd = open(part_path_.c_str(), kFlags | O_CREAT | O_EXCL, mode);
    const bool exists = new_fd < 0 && errno == EEXIST;
    fd_ = UniqueFd(check_syscall(exists ? open(part_path_.c_str(), kFlags) : new_fd, "cannot open " + part_path_));
    const int result = flock(fd_.get(), LOCK_EX | LOCK_NB);
    if (result < 0 && errno == EWOULDBLOCK) break;
    check_syscall(result, "cannot lock " + part_path_);
    if (is_at_part_path()) return exists;
  }
  throw Error(part_path_ + " is locked by another process", EWOULDBLOCK);
}

// In a shared directory, another user could have created the file in order to read or change the data.
void PartFile::check_owner(const struct stat& status, const std::optional<struct stat>& replaced_status) const {
  struct stat directory{};
  check_syscall(stat(get_directory().c_str(), &directory));
  const uid_t owner = status.st_uid;
  if (owner == geteuid() || owner == directory.st_uid || (replaced_status && owner == replaced_status->st_uid)) return;
  throw Error(fmt::format("{} belongs to user {}; expected user {}, so remove it first", part_path_, owner, geteuid()),
              EPERM);
}

std::string PartFile::get_directory() const { return std::filesystem::path(path_).remove_filename() / "."; }

bool PartFile::is_at_part_path() const {
  struct stat opened{};
  struct stat named{};
  return fstat(fd_.get(), &opened) == 0 && lstat(part_path_.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

std::size_t PartFile::read(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t total_bytes = 0;
  while (total_bytes < buffer.size()) {
    const std::span<char> unfilled = buffer.subspan(total_bytes);
    const ssize_t byte_count =
        pread(fd_.get(), unfilled.data(), unfilled.size(), static_cast<off_t>(offset + total_bytes));
    if (check_syscall(byte_count, "cannot read " + part_path_) == 0) break;
    total_bytes += static_cast<std::size_t>(byte_count);
  }
  return total_bytes;
}

void PartFile::write_tail(std::uint64_t offset, std::string_view bytes) {
  assert(offset <= size_);
  if (offset < size_) check_syscall(ftruncate(fd_.get(), static_cast<off_t>(offset)), "cannot truncate " + part_path_);
  check_syscall(lseek(fd_.get(), static_cast<off_t>(offset), SEEK_SET));
  if (const int error = write_all(fd_.get(), bytes)) {
    throw Error::from_errno(error).with_context("cannot write " + part_path_);
  }
  size_ = offset + bytes.size();
}

void PartFile::commit() {
  if (!is_at_part_path() || std::cmp_not_equal(get_file_status(fd_).st_size, size_)) {
    throw Error(part_path_ + " was replaced, deleted or resized by another process");
  }
  const std::string context = fmt::format("cannot rename {} to {}", part_path_, path_);
  const bool replaces = on_existing_ == OnExisting::replace;
  if (const auto existing = replaces ? find_regular_file(path_) : std::nullopt)
    copy_permissions(path_, *existing, fd_, 0);
  check_syscall(replaces ? rename(part_path_.c_str(), path_.c_str()) : rename_without_replacing(part_path_, path_),
                context);
  sync_directory();
}

// A directory without read permission cannot be opened, and some file systems cannot sync one.
void PartFile::sync_directory() const {
  const UniqueFd fd(open(get_directory().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (fd && fsync(fd.get()) < 0 && errno != EINVAL) {
    throw Error::from_errno().with_context(path_ + " is complete, but its directory cannot be synced");
  }
}

}  // namespace reactor
