#include "reactor/handlers/tls/psk.h"

#include "reactor/handlers/rate_limiter.h"
#include "reactor/handlers/tls/tls_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace support;

// A server and a client. The test copies the bytes between their descriptors.
class PskTest : public LoopTest {
 protected:
  struct Side {
    int get_error_code() const { return error ? error->code() : 0; }

    FakeDescriptor* descriptor = nullptr;
    Channel* channel = nullptr;
    bool is_established = false;
    std::optional<Error> error;
  };

  PskTest() {
    kernel.on_select = [](Duration) {};
  }

  // Closing the channels writes to `server` and `client`.
  ~PskTest() override { loop.reset(); }

  void open_side(Side& side, TlsSettings settings, std::string server_name = {}) {
    if (&side == &server) settings.role = TlsSettings::Role::server;
    side = {.descriptor = &kernel.add_descriptor()};
    side.channel = &open_channel(*loop, *side.descriptor, [&](Channel& channel) {
      channel.add_last<TlsHandler>(std::make_shared<TlsContext>(settings), server_name)
          .set_established_listener([&side](const std::string&) { side.is_established = true; });
      channel.add_last<EventRecorder>(log);
    });
    side.channel->close_future().add_listener([&side](const Result<>& result) {
      if (!result) side.error = result.error();
    });
  }

  void exchange_records() {
    for (int round = 0; round < 8; ++round) {
      run_turns(2);
      for (auto [from, to] :
           {std::pair(client.descriptor, server.descriptor), {server.descriptor, client.descriptor}}) {
        to->incoming += from->written.substr(from->acknowledged_bytes);
        from->acknowledge();
      }
      FakeClock::advance(1ms);
    }
  }

  void run_handshake(TlsSettings server_settings, TlsSettings client_settings, std::string server_name = {}) {
    open_side(server, std::move(server_settings));
    open_side(client, std::move(client_settings), std::move(server_name));
    exchange_records();
  }

  const std::string key = std::string(kMinPskBytes, 'k');
  Side server;
  Side client;
};

TEST_F(PskTest, AcceptsEveryKeySize) {
  for (std::size_t size = kMinPskBytes; size <= kMaxPskBytes; ++size) {
    const std::string zero_key(size, '\0');
    run_handshake({.psk = zero_key}, {.psk = zero_key});
    client.channel->write("hello"sv);
    exchange_records();
    EXPECT_EQ(std::exchange(log, {}), Log{"read hello"}) << size;
  }
}

TEST_F(PskTest, RejectsKeySizeOutOfRange) {
  EXPECT_THROW(TlsContext({.psk = std::string(kMinPskBytes - 1, 'k')}), Error);
  EXPECT_THROW(TlsContext({.psk = std::string(kMaxPskBytes + 1, 'k')}), Error);
}

TEST_F(PskTest, ServerGeneratesNoCertificate) {
  EXPECT_EQ(TlsContext({.role = TlsSettings::Role::server, .psk = key}).generated_pin(), "");
}

TEST_F(PskTest, GeneratesDistinctKeys) {
  EXPECT_EQ(generate_psk().size(), kMinPskBytes);
  EXPECT_NE(generate_psk(), generate_psk());
}

TEST_F(PskTest, BothSidesRejectKeyThatDiffersInLastByte) {
  const std::string prefix(kMaxPskBytes - 1, 'k');
  run_handshake({.psk = prefix + "a"}, {.psk = prefix + "b"});
  EXPECT_EQ(server.get_error_code(), kPskRejected);
  EXPECT_EQ(client.get_error_code(), kPskRejected);
  EXPECT_FALSE(server.is_established || client.is_established);
}

TEST_F(PskTest, ClientRejectsCertificateEvenIfInsecure) {
  run_handshake({}, {.insecure = true, .psk = key});
  EXPECT_EQ(client.get_error_code(), kPskRejected);
  EXPECT_FALSE(server.is_established || client.is_established);
}

TEST_F(PskTest, ServerRejectsClientWithoutKey) {
  run_handshake({.psk = key}, {.insecure = true}, "localhost");
  EXPECT_EQ(server.get_error_code(), kPskRejected);
  EXPECT_FALSE(server.is_established || client.is_established);
}

TEST_F(PskTest, AlpnMismatchIsNotKeyRejection) {
  run_handshake({.alpn = {"a"}, .psk = key}, {.alpn = {"b"}, .psk = key});
  EXPECT_EQ(client.get_error_code(), kTlsAlertReceived);
  EXPECT_EQ(server.get_error_code(), EPROTO);
}

TEST_F(PskTest, ResetIsNotKeyRejection) {
  open_side(client, {.psk = key});
  run_turns();
  client.descriptor->inject_error(ECONNRESET);
  run_turns(3);
  EXPECT_EQ(client.get_error_code(), ECONNRESET);
}

TEST_F(PskTest, DistinguishesEofFromOtherProtocols) {
  struct Case {
    std::string input;
    bool omits_hints;
    int code;
    bool allows_hint;
  };
  for (const Case& row : {Case{"", false, kTlsHandshakeEof, true}, Case{"\x16\x03", false, kTlsHandshakeEof, false},
                          Case{"SSH-2.0", false, kPeerNotTls, true}, Case{"", true, kTlsHandshakeEof, false},
                          Case{"SSH-2.0", true, kPeerNotTls, false}}) {
    open_side(client, {.psk = key, .omits_hints = row.omits_hints});
    client.descriptor->incoming = row.input;
    client.descriptor->has_input_eof = true;
    run_turns(4);
    EXPECT_EQ(client.get_error_code(), row.code) << row.input;
    EXPECT_TRUE(client.error && client.error->with_context("context").allows_hint() == row.allows_hint) << row.input;
  }
}

TEST_F(PskTest, ResetWithRateLimitedOutputQueuedIsError) {
  run_handshake({.psk = key}, {.psk = key});
  client.channel->add_first<RateLimiter>(std::make_shared<TokenBucket>(*loop, 1));
  client.channel->write("queued"sv);
  client.channel->close(CloseMode::flush);
  exchange_records();
  client.descriptor->inject_error(ECONNRESET);
  run_turns(3);
  EXPECT_EQ(client.get_error_code(), ECONNRESET);
}

}  // namespace
}  // namespace reactor
