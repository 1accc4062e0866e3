#pragma once

#include <sys/socket.h>

#include <optional>

#include "reactor/base/error.h"
#include "reactor/base/socket_address.h"
#include "reactor/base/unique_fd.h"
#include "reactor/transport/socket/socket_options.h"

namespace reactor {

// Opens a non-blocking socket with `options` set. Accepted sockets inherit their listener's options.
UniqueFd open_socket(Family family, const SocketOptions& options);

template <class T>
int set_socket_option(const UniqueFd& socket, int level, int name, const T& value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value);
}

// Both return an empty address on failure.
SocketAddress get_local_address(const UniqueFd& socket);
SocketAddress get_peer_address(const UniqueFd& socket);
std::optional<uid_t> get_peer_uid(const UniqueFd& socket);
// Returns and clears the socket's pending errno (SO_ERROR).
int take_socket_error(const UniqueFd& socket);

// Calls connect(). Returns 0 or the errno.
int try_connect(const UniqueFd& socket, const SocketAddress& peer);
// Detects a TCP self-connect: with no listener on a local port, the kernel may pick that port as the ephemeral port.
// Closes such a socket with RST, so that TIME_WAIT does not block a server from binding the port, and returns true.
bool close_if_self_connected(UniqueFd& socket, const SocketAddress& peer);

}  // namespace reactor
