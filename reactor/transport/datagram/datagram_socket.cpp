#include "reactor/transport/datagram/datagram_socket.h"

#include <linux/sock_diag.h>
#include <netinet/udp.h>
#include <poll.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "reactor/transport/socket/socket.h"

namespace reactor {
namespace {

// Slightly more than the largest UDP datagram. An odd number of cache lines avoids cache set conflicts between slots.
constexpr std::size_t kSlotBytes = 65536 + 576;
constexpr std::size_t kMaxGsoBytes = 65507;
constexpr std::size_t kMaxGsoSegments = 64;
constexpr std::size_t kMaxDatagramsPerSend = 1024;
// Limits both one Unix datagram and the total that peers have not read. The kernel caps it at net.core.wmem_max.
constexpr int kUnixSendBufferBytes = 4 << 20;

// Space for two control messages: the local address and the segment size.
struct alignas(cmsghdr) ControlBuffer : std::array<char, CMSG_SPACE(sizeof(in6_pktinfo)) + CMSG_SPACE(sizeof(int))> {};

// Uninitialized, so only the pages that the kernel writes to become resident.
char* get_receive_buffer() {
  thread_local const auto receive_buffer =
      std::make_unique_for_overwrite<char[]>(DatagramSocket::kMaxBatchDatagrams * kSlotBytes);
  return receive_buffer.get();
}

template <class T>
void append_control_message(msghdr& message, int level, int type, const T& value) {
  auto* header = reinterpret_cast<cmsghdr*>(static_cast<char*>(message.msg_control) + message.msg_controllen);
  std::memset(header, 0, CMSG_SPACE(sizeof value));
  *header = {CMSG_LEN(sizeof value), level, type};
  std::memcpy(CMSG_DATA(header), &value, sizeof value);
  message.msg_controllen += CMSG_SPACE(sizeof value);
}

void set_destination(msghdr& message, const ReplyAddress& reply_address) {
  message.msg_name = const_cast<sockaddr_un*>(&reply_address.peer);
  message.msg_namelen = reply_address.peer_size;
  if (reply_address.local_ipv4.s_addr != 0) {
    append_control_message(message, IPPROTO_IP, IP_PKTINFO, in_pktinfo{0, reply_address.local_ipv4, {}});
  }
  if (!IN6_IS_ADDR_UNSPECIFIED(&reply_address.local_ipv6.ipi6_addr)) {
    append_control_message(message, IPPROTO_IPV6, IPV6_PKTINFO, reply_address.local_ipv6);
  }
}

void parse_packet_info(ReplyAddress& reply_address, const cmsghdr& header) {
  if (header.cmsg_level == IPPROTO_IP && header.cmsg_type == IP_PKTINFO) {
    in_pktinfo info{};
    std::memcpy(&info, CMSG_DATA(&header), sizeof info);
    reply_address.local_ipv4 = info.ipi_spec_dst;  // After a broadcast, this is the interface's own address.
  } else if (header.cmsg_level == IPPROTO_IPV6 && header.cmsg_type == IPV6_PKTINFO) {
    std::memcpy(&reply_address.local_ipv6, CMSG_DATA(&header), sizeof reply_address.local_ipv6);
    if (!IN6_IS_ADDR_LINKLOCAL(&reply_address.local_ipv6.ipi6_addr)) reply_address.local_ipv6.ipi6_ifindex = 0;
    if (IN6_IS_ADDR_MULTICAST(&reply_address.local_ipv6.ipi6_addr)) reply_address.local_ipv6 = {};
  }
}

}  // namespace

DatagramSocket::DatagramSocket(BoundSocket bound, std::uint32_t index) : bound_(std::move(bound)), index_(index) {
  const Family family = address().family();
  if (family == Family::local) {
    set_socket_option(fd(), SOL_SOCKET, SO_SNDBUF, kUnixSendBufferBytes);
    return;
  }
  // Probes for UDP_SEGMENT. A kernel without it would send the segments as one large datagram.
  if (set_socket_option(fd(), SOL_UDP, UDP_SEGMENT, 0) == 0) max_segment_bytes_ = kMaxGsoBytes / 2;
  if (address() == SocketAddress::any(family, address().port())) {
    check_syscall(family == Family::ipv4 ? set_socket_option(fd(), IPPROTO_IP, IP_PKTINFO, 1)
                                         : set_socket_option(fd(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
  }
}

Slice DatagramSocket::make_peer_reply_address() {
  if (get_peer_address(fd()).family() != Family::none) return {};
  msghdr message{};
  message.msg_name = const_cast<sockaddr*>(address().data());
  message.msg_namelen = address().size();
  return make_reply_address(message);
}

// Uses poll(), because FIONREAD returns 0 for an empty datagram.
bool DatagramSocket::has_input() const {
  pollfd poll_request{.fd = fd().get(), .events = POLLIN, .revents = 0};
  return poll(&poll_request, 1, 0) > 0 && poll_request.revents & POLLIN;
}

IoResult DatagramSocket::receive(std::vector<Datagram>& datagrams) {
  // A Unix datagram can be several megabytes, so it gets the whole buffer.
  const std::size_t slot_count = address().family() == Family::local ? 1 : kMaxBatchDatagrams;
  const std::size_t slot_bytes = kMaxBatchDatagrams * kSlotBytes / slot_count;
  std::array<mmsghdr, kMaxBatchDatagrams> messages;
  std::array<iovec, kMaxBatchDatagrams> buffers;
  std::array<sockaddr_un, kMaxBatchDatagrams> senders;
  std::array<ControlBuffer, kMaxBatchDatagrams> controls;
  char* const receive_buffer = get_receive_buffer();
  for (std::size_t i = 0; i < slot_count; ++i) {
    buffers[i] = {receive_buffer + i * slot_bytes, slot_bytes};
    messages[i].msg_hdr = {&senders[i], sizeof senders[i], &buffers[i], 1, &controls[i], sizeof controls[i], 0};
  }
  const IoResult result =
      IoResult::from_syscall(recvmmsg(fd().get(), messages.data(), static_cast<unsigned>(slot_count), 0, nullptr));
  for (std::size_t i = 0; i < result.count; ++i) {
    if (messages[i].msg_hdr.msg_flags & MSG_TRUNC) {
      // A truncated datagram is dropped. This adds one to the next result of take_drop_count().
      --reported_drop_count_;
    } else {
      datagrams.push_back({Slice::copy_of({receive_buffer + i * slot_bytes, messages[i].msg_len}),
                           make_reply_address(messages[i].msg_hdr)});
    }
  }
  // A partial batch means that the socket is drained.
  return {result.count, result.error == 0 && result.count < slot_count ? EAGAIN : result.error};
}

Slice DatagramSocket::make_reply_address(msghdr& message) {
  ReplyAddress reply_address;
  // Zeroes the padding too, because reply addresses are compared as bytes.
  std::memset(&reply_address, 0, sizeof reply_address);
  reply_address.socket_index = index_;
  reply_address.peer_size = std::min<socklen_t>(message.msg_namelen, sizeof reply_address.peer);
  std::memcpy(&reply_address.peer, message.msg_name, reply_address.peer_size);
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) parse_packet_info(reply_address, *header);
  const std::string_view bytes(reinterpret_cast<const char*>(&reply_address), sizeof reply_address);
  if (last_reply_address_.view() != bytes) last_reply_address_ = Slice::copy_of(bytes);
  return last_reply_address_.share();
}

IoResult DatagramSocket::send(std::span<Datagram> datagrams) {
  std::array<mmsghdr, kMaxBatchDatagrams> messages;
  std::array<iovec, kMaxDatagramsPerSend> buffers;
  std::array<ControlBuffer, kMaxBatchDatagrams> controls;
  datagrams = datagrams.first(std::min(datagrams.size(), buffers.size()));
  unsigned message_count = 0;
  for (std::size_t next_index = 0; next_index < datagrams.size() && message_count < kMaxBatchDatagrams;
       ++message_count) {
    const Datagram& first = datagrams[next_index];
    if (!first.reply_address.empty() && ReplyAddress::from_slice(first.reply_address).socket_index != index_) break;
    const std::size_t segment_count = count_segments(datagrams.subspan(next_index));
    msghdr& message = messages[message_count].msg_hdr = {
        nullptr, 0, &buffers[next_index], segment_count, &controls[message_count], 0, 0};
    if (!first.reply_address.empty()) set_destination(message, ReplyAddress::from_slice(first.reply_address));
    if (segment_count > 1) {
      append_control_message(message, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(first.size()));
    }
    for (Datagram& datagram : datagrams.subspan(next_index, segment_count)) {
      buffers[next_index++] = {datagram.bytes.span().data(), datagram.size()};
    }
  }

  const IoResult result = IoResult::from_syscall(sendmmsg(fd().get(), messages.data(), message_count, MSG_NOSIGNAL));
  const bool cannot_segment = result.error == EINVAL || result.error == EMSGSIZE || result.error == EIO;
  if (cannot_segment && messages[0].msg_hdr.msg_iovlen > 1) {
    // The segment size exceeds the path MTU, or the device does not support GSO (EIO). Nothing was sent, and the caller
    // retries.
    max_segment_bytes_ = result.error == EIO ? 0 : datagrams.front().size() - 1;
    return {};
  }
  std::size_t sent_count = 0;
  for (const mmsghdr& message : std::span(messages).first(result.count)) sent_count += message.msg_hdr.msg_iovlen;
  return {sent_count, result.error};
}

// Returns how many leading datagrams, of equal size and destination, can be sent as one GSO message.
std::size_t DatagramSocket::count_segments(std::span<const Datagram> datagrams) const {
  const Datagram& first = datagrams.front();
  if (first.size() == 0 || first.size() > max_segment_bytes_) return 1;
  const std::size_t max_count = std::min({datagrams.size(), kMaxGsoSegments, kMaxGsoBytes / first.size()});
  std::size_t segment_count = 1;
  while (segment_count < max_count && datagrams[segment_count].size() == first.size() &&
         has_same_reply_address(datagrams[segment_count], first)) {
    ++segment_count;
  }
  return segment_count;
}

std::uint32_t DatagramSocket::take_drop_count() {
  std::array<std::uint32_t, SK_MEMINFO_VARS> info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd().get(), SOL_SOCKET, SO_MEMINFO, info.data(), &size) < 0) return 0;
  return info[SK_MEMINFO_DROPS] - std::exchange(reported_drop_count_, info[SK_MEMINFO_DROPS]);
}

}  // namespace reactor
