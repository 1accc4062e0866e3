#include "reactor/handlers/proxy/http_proxy_handler.h"
#include "reactor/handlers/proxy/socks5_proxy_handler.h"
#include "reactor/handlers/tls/start_tls_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::string_literals;
using namespace support;

class HandshakeTest : public LoopTest {
 protected:
  // The bytes sent, and the data or error that reached the handlers after the handshake.
  using Transcript = std::pair<std::string, std::string>;

  template <class HandlerType>
  static ChannelInitializer make_proxy_initializer(const std::string& host,
                                                   const std::optional<Credentials>& credentials = {}) {
    return [=](Channel& channel) { channel.add_last<HandlerType>(ProxyRequest(host, 443, credentials)); };
  }

  // A pass-through handler replaces the TlsHandler.
  static ChannelInitializer make_start_tls_initializer(const char* protocol) {
    return [=](Channel& channel) { channel.add_last<StartTlsHandler>(protocol, std::make_unique<Handler>()); };
  }

  Transcript run_handshake(const ChannelInitializer& add_handshake, const std::vector<std::string>& reads) {
    restart_loop({});
    log.clear();
    FakeDescriptor& descriptor = kernel.add_descriptor();
    open_channel(*loop, descriptor, add_handshake).add_last<EventRecorder>(log);
    for (const std::string& read : reads) {
      descriptor.incoming += read;
      do run_turns();
      while (!descriptor.incoming.empty() && !descriptor.is_closed);
    }
    std::string result;
    for (const std::string& event : log) result += event.starts_with("read ") ? event.substr(5) : event;
    return {descriptor.written, result};
  }

  // Returns the transcript, and expects the same one with `replies` split at any one index, and into single bytes.
  Transcript run_with_every_split(const ChannelInitializer& add_handshake, const std::string& replies) {
    Transcript unsplit = run_handshake(add_handshake, {"", replies});
    std::vector<std::string> single_bytes;
    for (std::size_t split_index = 0; split_index < replies.size(); ++split_index) {
      const Transcript split =
          run_handshake(add_handshake, {replies.substr(0, split_index), replies.substr(split_index)});
      EXPECT_EQ(split.second, unsplit.second) << "split at " << split_index;
      // A failure discards unsent output.
      if (!unsplit.second.starts_with("failed")) {
        EXPECT_EQ(split.first, unsplit.first) << "split at " << split_index;
      }
      single_bytes.push_back(replies.substr(split_index, 1));
    }
    EXPECT_EQ(run_handshake(add_handshake, single_bytes).second, unsplit.second);
    return unsplit;
  }
};

const std::string kSocksSuccess = "\5\0\0\1\0\0\0\0\0\0"s;

TEST_F(HandshakeTest, Socks5ParsesEachAddressTypeAndPropagatesData) {
  for (const std::string& address :
       {"\1abcd"s, "\4"s + std::string(16, '\5'), "\3\0"s, "\3\5proxy"s, "\3\xff"s + std::string(255, 'n')}) {
    EXPECT_EQ(run_with_every_split(make_proxy_initializer<Socks5ProxyHandler>("host"),
                                   "\5\0\5\0\0"s + address + "\0\1early"s),
              Transcript("\5\1\0\5\1\0\3\4host\1\xbb"s, "early"));
  }
}

TEST_F(HandshakeTest, Socks5EncodesIpAddressAsBytes) {
  EXPECT_EQ(run_handshake(make_proxy_initializer<Socks5ProxyHandler>("192.0.2.1"), {"\5\0"s}).first,
            "\5\1\0\5\1\0\1\xc0\0\2\1\1\xbb"s);
  EXPECT_EQ(run_handshake(make_proxy_initializer<Socks5ProxyHandler>("::1"), {"\5\0"s}).first,
            "\5\1\0\5\1\0\4"s + std::string(15, '\0') + "\1\1\xbb");
}

TEST_F(HandshakeTest, Socks5SendsPasswordOnlyIfSelected) {
  const ChannelInitializer with_credentials =
      make_proxy_initializer<Socks5ProxyHandler>("h", Credentials{"me", "pass"});
  EXPECT_EQ(run_with_every_split(with_credentials, "\5\2\1\0"s + kSocksSuccess + "early"),
            Transcript("\5\2\0\2\1\2me\4pass\5\1\0\3\1h\1\xbb"s, "early"));
  EXPECT_EQ(run_with_every_split(with_credentials, "\5\0"s + kSocksSuccess),
            Transcript("\5\2\0\2\5\1\0\3\1h\1\xbb"s, ""));
}

TEST_F(HandshakeTest, Socks5ReportsEachFailure) {
  const std::pair<std::string, std::string> cases[] = {{"HTTP/1.1 400", "sent protocol version 72; expected 5"},
                                                       {"\5\xff", "accepts none of the offered authentication methods"},
                                                       {"\5\2\1\1", "rejected the authentication credentials"},
                                                       {"\5\0\5\1"s, "could not connect: general failure"},
                                                       {"\5\0\5\5"s, "could not connect: connection refused"},
                                                       {"\5\0\5\x08"s, "could not connect: address type not supported"},
                                                       {"\5\0\5\xff"s, "could not connect: error 255"},
                                                       {"\5\0\5\0\0\2\0"s, "sent address type 2; expected 1, 3 or 4"}};
  for (const auto& [replies, expected_error] : cases) {
    EXPECT_EQ(run_with_every_split(make_proxy_initializer<Socks5ProxyHandler>("h", Credentials{"me", "pass"}), replies)
                  .second,
              "failed: the SOCKS5 proxy " + expected_error);
  }
}

TEST_F(HandshakeTest, HttpAcceptsAny2xxAndPropagatesData) {
  for (const std::string reply : {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", "HTTP/1.0 204\n\n",
                                  "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1  200 OK\r\n\r\n"}) {
    EXPECT_EQ(
        run_with_every_split(make_proxy_initializer<HttpProxyHandler>("::1", Credentials{"me", "pass"}),
                             reply + "\r\nearly"),
        Transcript("CONNECT [::1]:443 HTTP/1.1\r\nHost: [::1]:443\r\nProxy-Authorization: Basic bWU6cGFzcw==\r\n\r\n",
                   "\r\nearly"));
  }
}

TEST_F(HandshakeTest, HttpErrorsOmitReasonPhrase) {
  const std::pair<std::string, std::string> cases[] = {
      {"SSH", "sent an invalid status line; expected HTTP/1.x and a status code"},
      {"HTTP/1.1 OK\r\n", "sent an invalid status line; expected HTTP/1.x and a status code"},
      {"HTTP/1.1 403 No\r\n", "returned status 403: the target is not allowed"},
      {"HTTP/1.1 407 me:pass\r\n", "returned status 407: authentication is required"},
      {"HTTP/1.1 502 Bad Gateway\r\n", "returned status 502: could not connect to the target"}};
  for (const auto& [reply, expected_error] : cases) {
    EXPECT_EQ(run_with_every_split(make_proxy_initializer<HttpProxyHandler>("h"), reply).second,
              "failed: the HTTP proxy " + expected_error);
  }
}

TEST_F(HandshakeTest, SizeLimitAppliesOnlyToReplies) {
  const std::string filler(HandshakeHandler::kMaxReplyBytes, 'x');
  EXPECT_EQ(run_handshake(make_proxy_initializer<HttpProxyHandler>("h"), {"HTTP/1.1 200 OK\r\n" + filler}).second,
            "failed: the HTTP proxy sent more than 64 KiB of handshake data");
  EXPECT_EQ(run_handshake(make_start_tls_initializer("smtp"), std::vector(70, "220-" + filler.substr(0, 1000) + "\r\n"))
                .second,
            "failed: the server sent more than 64 KiB of handshake data");
  EXPECT_TRUE(
      run_handshake(make_proxy_initializer<HttpProxyHandler>("h"), {"HTTP/1.1 200 OK\r\n\r\n" + filler}).second ==
      filler);
}

TEST_F(HandshakeTest, ProxyRequestRejectsInvalidHost) {
  for (const std::string& name : {""s, "a b"s, "a\r\nb"s, "a\0b"s, "a\x7f"s, std::string(256, 'a')}) {
    EXPECT_THROW(ProxyRequest(name, 80, {}), Error);
  }
}

TEST_F(HandshakeTest, StartTlsNegotiatesEachProtocol) {
  EXPECT_EQ(
      run_with_every_split(make_start_tls_initializer("smtp"), "220-a\r\n220 b\r\n250-c\r\n250 STARTTLS\n220\r\n"),
      Transcript("EHLO [127.0.0.1]\r\nSTARTTLS\r\n", ""));
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("imap"), "* ok hi\r\n* NO not this\r\nA Ok go\r\n"),
            Transcript("a STARTTLS\r\n", ""));
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("pop3"), "+OK hi\r\n+OK\r\n"), Transcript("STLS\r\n", ""));
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("postgres"), "S"),
            Transcript("\0\0\0\x08\x04\xd2\x16\x2f"s, ""));
}

TEST_F(HandshakeTest, StartTlsFailsOnUnexpectedReply) {
  const std::string declined = "failed: the server declined StartTLS: ";
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("smtp"), "220 hi\r\n250 hi\r\n454 no\r\n").second,
            declined + "'454 no'");
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("imap"), "* PREAUTH\r\n").second, declined + "'* PREAUTH'");
  EXPECT_EQ(run_with_every_split(make_start_tls_initializer("postgres"), "N").second, declined + "'N'");
  EXPECT_EQ(run_handshake(make_start_tls_initializer("pop3"), {"+OK\r\n", "+OK\r\nmore"}).second,
            "failed: the server sent plaintext between its StartTLS response and the TLS handshake");
}

}  // namespace
}  // namespace reactor
