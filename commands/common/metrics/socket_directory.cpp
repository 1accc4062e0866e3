#include "commands/common/metrics/socket_directory.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "commands/common/options/environment.h"
#include "reactor/base/error.h"
#include "reactor/transport/socket/bound_socket.h"

namespace commands::metrics {
namespace {

using reactor::Error;

// sun_path must also hold the file name for the largest PID, and a NUL.
constexpr std::size_t kMaxDirectoryPathBytes = sizeof(sockaddr_un::sun_path) - sizeof "/4194304.sock";

std::string make_socket_name(int pid) { return fmt::format("{}.sock", pid); }

}  // namespace

std::string SocketDirectory::get_default_path() {
  if (const auto path = get_environment_variable("LOOPCAT_RUNTIME_DIR"); !path.empty()) return std::string(path);
  if (const auto path = get_environment_variable("XDG_RUNTIME_DIR"); !path.empty()) {
    return fmt::format("{}/loopcat", path);
  }
  return fmt::format("/tmp/loopcat-{}", geteuid());
}

SocketDirectory::SocketDirectory(std::string path) : path_(std::move(path)) {
  // With a trailing slash, lstat() would follow a symbolic link.
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  // A leading @ would select the abstract socket namespace.
  if (path_.starts_with('@')) path_.insert(0, "./");
}

bool SocketDirectory::validate() const {
  const auto make_error = [this](std::string_view problem) {
    return Error(fmt::format("stats directory {} {}", path_, problem));
  };
  if (path_.size() > kMaxDirectoryPathBytes) {
    throw make_error(
        fmt::format("has a path of {} bytes; expected at most {}; set LOOPCAT_RUNTIME_DIR to a shorter path",
                    path_.size(), kMaxDirectoryPathBytes));
  }
  // std::filesystem does not report the owner, and one lstat() makes all three checks apply to the same inode.
  struct stat status{};
  if (lstat(path_.c_str(), &status) < 0) {
    const Error error = Error::from_errno();
    if (error.code() == ENOENT) return false;
    throw make_error(fmt::format("is not accessible: {}", error.what()));
  }
  if (!S_ISDIR(status.st_mode)) {
    throw make_error(fmt::format("is a {}; set LOOPCAT_RUNTIME_DIR to a directory",
                                 S_ISLNK(status.st_mode) ? "symbolic link" : "file"));
  }
  if (status.st_uid != geteuid()) {
    throw make_error(fmt::format("is owned by UID {}; expected {}; set LOOPCAT_RUNTIME_DIR to a directory that you own",
                                 status.st_uid, geteuid()));
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw make_error(fmt::format("has mode {:04o}; expected 0700; run chmod 700 on it", status.st_mode & ALLPERMS));
  }
  return true;
}

void SocketDirectory::create() const {
  if (validate()) return;
  // Unlike std::filesystem::create_directory(), mkdir() sets the mode atomically.
  const int error = mkdir(path_.c_str(), S_IRWXU) < 0 ? errno : ENOENT;
  // Another process may have created the path first, so validate() decides, whatever mkdir() returned.
  if (!validate()) throw Error::from_errno(error).with_context("cannot create stats directory " + path_);
}

std::vector<int> SocketDirectory::list_live_pids() const {
  if (!validate()) return {};
  std::vector<int> pids;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      const std::string name = entry.path().filename();
      int pid = 0;
      std::from_chars(name.data(), name.data() + name.size(), pid);
      if (pid > 0 && name == make_socket_name(pid) && probe_socket(pid)) pids.push_back(pid);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error::from_errno(error.code().value()).with_context("cannot read stats directory " + path_);
  }
  std::ranges::sort(pids);
  return pids;
}

reactor::Endpoint SocketDirectory::get_socket_endpoint(int pid) const {
  return {.host = fmt::format("{}/{}", path_, make_socket_name(pid)), .family = reactor::Family::local};
}

bool SocketDirectory::probe_socket(int pid) const {
  const std::string path = get_socket_endpoint(pid).host;
  std::error_code ignored_error;
  if (reactor::SocketFile::is_stale(path)) std::filesystem::remove(path, ignored_error);
  return std::filesystem::is_socket(std::filesystem::symlink_status(path, ignored_error));
}

}  // namespace commands::metrics
