#pragma once

#include <cstdint>

namespace reactor {

enum class Protocol : std::uint8_t { stream, datagram };

// The type and options of a new socket. TCP options are ignored for other sockets.
struct SocketOptions {
  Protocol protocol = Protocol::stream;
  bool no_delay = true;
  // Detects an unreachable peer within two minutes.
  bool keepalive = true;
  // Enables SO_LINGER with a zero timeout, so that every close without Stream::prepare_close() sends RST, even the
  // kernel's after SIGKILL.
  bool reset_on_close = true;
  // TCP_NOTSENT_LOWAT: the socket is unwritable while the kernel holds this many bytes that it has not sent. Zero
  // leaves only the limit of the send buffer.
  int max_unsent_bytes = 0;
  bool broadcast = false;
  // Restricts the ephemeral port, so that two UDP sockets with this option cannot be connected to each other.
  bool avoid_probe_cross_connect = false;
};

}  // namespace reactor
