#pragma once

#include <string>
#include <vector>

#include "reactor/resolver/resolve_request.h"

namespace commands::metrics {

// The per-user directory of stats sockets, with one PID.sock per process. It is valid only if it is not a symbolic
// link, is owned by the effective user, and grants no permissions to the group or to others.
class SocketDirectory {
 public:
  // Returns $LOOPCAT_RUNTIME_DIR, else $XDG_RUNTIME_DIR/loopcat, else /tmp/loopcat-UID.
  static std::string get_default_path();

  explicit SocketDirectory(std::string path = get_default_path());

  // Creates the directory unless it exists. Throws if that fails or the directory is invalid.
  void create() const;
  // Returns the sorted PIDs that have a live socket, and removes stale sockets. Throws if the directory is invalid.
  std::vector<int> list_live_pids() const;

  reactor::Endpoint get_socket_endpoint(int pid) const;
  // Returns true if the socket of `pid` exists and is still open. Removes it if it is stale.
  bool probe_socket(int pid) const;
  const std::string& path() const { return path_; }

 private:
  // Returns false if the directory does not exist. Throws if it is invalid.
  bool validate() const;

  std::string path_;
};

}  // namespace commands::metrics
