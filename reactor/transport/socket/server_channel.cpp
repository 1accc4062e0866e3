#include "reactor/transport/socket/server_channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cassert>

namespace reactor {

void ServerChannel::start() {
  update_interest();
  fire(&Handler::on_active);
}

void ServerChannel::set_accepting(bool is_accepting) {
  assert(loop().in_event_loop());
  is_accepting_ = is_accepting;
  if (is_open()) run_guarded([this] { update_interest(); });
}

void ServerChannel::accept_batch() {
  assert(loop().in_event_loop());
  for (int accept_count = 0; accept_count < kMaxAcceptsPerTurn && is_open() && can_accept(); ++accept_count) {
    // accept4() allocates a socket even if the backlog is empty, so polling first is much cheaper.
    if ((accept_count > 0 && !is_readable(fd())) || !accept_connection()) break;
  }
}

bool ServerChannel::accept_connection() {
  ConnectionPermit permit;
  while (permit.reserved_fds.size() < reserved_fd_count_) {
    // Not a duplicate of the listener, which would keep the port open after close().
    if (permit.reserved_fds.emplace_back(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0))) continue;
    handle_accept_error(Error::from_errno());
    return false;
  }
  sockaddr_storage storage;
  socklen_t size = sizeof storage;
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  if (UniqueFd socket{accept4(fd(), peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    AcceptedSocket connection{std::move(socket), SocketAddress(peer, size), std::move(permit)};
    fire(&Handler::on_accept, connection);
    return true;
  }
  if (errno == ECONNABORTED) return true;
  if (errno != EAGAIN) handle_accept_error(Error::from_errno());
  return false;
}

// Stops selecting for kAcceptRetryDelay: after EMFILE the listener stays readable, and the loop would spin. Clients
// wait in the backlog meanwhile, so none is lost.
void ServerChannel::handle_accept_error(const Error& error) {
  loop().stats().accept_failures.add();
  retry_timer_ = loop().schedule(kAcceptRetryDelay, [this] {
    retry_timer_.cancel();
    if (is_open()) update_interest();
  });
  update_interest();
  fire(&Handler::on_accept_failed, error);
}

}  // namespace reactor
