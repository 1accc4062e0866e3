#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "reactor/base/non_copyable.h"
#include "reactor/base/socket_address.h"
#include "reactor/base/unique_fd.h"
#include "reactor/transport/socket/socket_options.h"

namespace reactor {

// Owns the file of a Unix socket. The destructor unlinks it, unless another file has replaced it.
class SocketFile : NonCopyable {
 public:
  explicit SocketFile(std::string path);
  ~SocketFile();

  // Whether `path` is a socket that no process has open. The check is invisible to a process that does.
  static bool is_stale(const std::string& path);

 private:
  std::string path_;
  ino_t inode_;
};

// A server's bound socket. A stream socket is also listening.
struct BoundSocket {
  UniqueFd socket;
  SocketAddress address;
  std::unique_ptr<SocketFile> file;
};

// Binds all `addresses` to the same port, even an ephemeral one. Addresses that this host does not have are skipped.
// Throws if none can be bound.
std::vector<BoundSocket> bind_all(const std::vector<SocketAddress>& addresses, const SocketOptions& options,
                                  int backlog);

}  // namespace reactor
