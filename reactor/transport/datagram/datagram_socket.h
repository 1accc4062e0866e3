#pragma once

#include <sys/un.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "reactor/channel/stream.h"
#include "reactor/transport/socket/bound_socket.h"

namespace reactor {

// The addresses of a received datagram, which a reply uses. Datagram::reply_address holds one as bytes.
struct ReplyAddress {
  static const ReplyAddress& from_slice(const Slice& slice) {
    return *reinterpret_cast<const ReplyAddress*>(slice.view().data());
  }
  SocketAddress sender() const { return {reinterpret_cast<const sockaddr*>(&peer), peer_size}; }

  // The index of the receiving socket in its channel.
  std::uint32_t socket_index;
  socklen_t peer_size;
  // The datagram's destination, if the socket is bound to a wildcard address. It becomes the reply's source.
  in6_pktinfo local_ipv6;
  in_addr local_ipv4;
  sockaddr_un peer;
};

// Compares by identity: consecutive datagrams from one sender share one Slice.
inline bool has_same_reply_address(const Datagram& left, const Datagram& right) {
  return left.reply_address.view().data() == right.reply_address.view().data();
}

// One socket of a DatagramChannel. It receives and sends in batches, with recvmmsg() and sendmmsg().
class DatagramSocket {
 public:
  static constexpr std::size_t kMaxBatchDatagrams = 64;

  DatagramSocket(BoundSocket bound, std::uint32_t index);

  // For a client. Returns the address to send to, or an empty slice if the socket is connected.
  Slice make_peer_reply_address();

  bool has_input() const;
  // Appends up to kMaxBatchDatagrams received datagrams to `datagrams`.
  IoResult receive(std::vector<Datagram>& datagrams);
  // Sends a prefix of `datagrams` and returns its length. An error applies to the first datagram. One without a reply
  // address goes to the connected peer.
  IoResult send(std::span<Datagram> datagrams);

  // Returns how many datagrams were dropped since the last call, because the receive buffer was full or they were
  // truncated.
  std::uint32_t take_drop_count();
  const UniqueFd& fd() const { return bound_.socket; }
  const SocketAddress& address() const { return bound_.address; }

 private:
  Slice make_reply_address(msghdr& message);
  std::size_t count_segments(std::span<const Datagram> datagrams) const;

  BoundSocket bound_;
  std::uint32_t index_;
  Slice last_reply_address_;
  // Consecutive datagrams up to this size are sent as one message, which the kernel splits (GSO, UDP_SEGMENT).
  std::size_t max_segment_bytes_ = 0;
  std::uint32_t reported_drop_count_ = 0;
};

}  // namespace reactor
