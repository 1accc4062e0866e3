#include "reactor/handlers/tls/tls_handler.h"

#include "reactor/handlers/tls/openssl.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace support;

// A server and a client. The test copies the bytes between their descriptors.
class TlsHandlerTest : public LoopTest {
 protected:
  // Only FakeClock::advance() advances the clock.
  TlsHandlerTest() {
    kernel.on_select = [](Duration) {};
  }

  static ChannelInitializer make_tls_initializer(const std::shared_ptr<const TlsContext>& context) {
    return [=](Channel& channel) { channel.add_last<TlsHandler>(context, "localhost"); };
  }

  // Copies bytes in both directions until none are in flight, at most `max_read_bytes` per read.
  void transfer_until_idle(std::size_t max_read_bytes = SIZE_MAX) {
    const auto transfer = [max_read_bytes](FakeDescriptor& from, FakeDescriptor& to) {
      const std::size_t count = std::min(max_read_bytes, from.get_bytes_in_flight());
      to.incoming += from.written.substr(from.acknowledged_bytes, count);
      from.acknowledge(count);
      return count + to.incoming.size();
    };
    do run_turns();
    while (transfer(client_descriptor, server_descriptor) + transfer(server_descriptor, client_descriptor) > 0);
  }

  std::shared_ptr<const TlsContext> server_context =
      std::make_shared<TlsContext>(TlsSettings{.role = TlsSettings::Role::server});
  std::shared_ptr<const TlsContext> client_context =
      std::make_shared<TlsContext>(TlsSettings{.pin = server_context->generated_pin()});
  FakeDescriptor& server_descriptor = kernel.add_descriptor();
  FakeDescriptor& client_descriptor = kernel.add_descriptor();
  Channel& server = open_channel(*loop, server_descriptor, make_tls_initializer(server_context))
                        .add_last<EventRecorder>(log)
                        .channel();
  Channel& client = open_channel(*loop, client_descriptor, make_tls_initializer(client_context));
};

TEST_F(TlsHandlerTest, DecryptsSingleByteReads) {
  transfer_until_idle(1);
  client.write(std::string_view("hello"));
  client.shutdown_output();
  transfer_until_idle(1);
  EXPECT_EQ(log, (Log{"read hello", "input closed"}));
}

TEST_F(TlsHandlerTest, ServerHandshakeTimesOut) {
  FakeClock::advance(9s);
  server_descriptor.incoming = "\x16";
  run_turns();
  EXPECT_TRUE(server.is_open());
  FakeClock::advance(1s);
  run_turns();
  EXPECT_EQ(log, Log{"failed: the TLS handshake timed out after 10 s"});
}

TEST_F(TlsHandlerTest, CompletedHandshakeCancelsTimeout) {
  transfer_until_idle();
  FakeClock::advance(1min);
  run_turns();
  EXPECT_TRUE(server.is_open());
}

TEST_F(TlsHandlerTest, DropsWriteAfterClose) {
  transfer_until_idle();
  server.close(CloseMode::flush);
  server.write(std::string_view("late"));
  transfer_until_idle();
  FakeClock::advance(1s);
  run_turns(2);
  EXPECT_EQ(log, Log{"closed"});
}

TEST_F(TlsHandlerTest, EofWithoutCloseNotifyResetsAfterDrainTimeout) {
  transfer_until_idle();
  server.write(std::string_view("unacknowledged"));
  server_descriptor.has_input_eof = true;
  run_turns(2);
  EXPECT_TRUE(server.is_open());
  FakeClock::advance(1s);
  run_turns();
  FakeClock::advance(5s);
  run_turns(2);
  EXPECT_EQ(log, (Log{"output failed", "failed: EOF without TLS close_notify; received data may be truncated"}));
  EXPECT_FALSE(server_descriptor.closed_normally);
}

// A client, and a plain OpenSSL server whose session ticket spans several records. Only the first has arrived.
class TlsSplitTicketTest : public LoopTest {
 protected:
  TlsSplitTicketTest() {
    kernel.on_select = [](Duration) {};
    descriptor.reports_in_flight = false;
    SSL_set_bio(server.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(server.get());
    SSL_clear_options(server.get(), SSL_OP_NO_TICKET);
    SSL_set_max_send_fragment(server.get(), 512);
    while (SSL_is_init_finished(server.get()) == 0) {
      read_at_server();
      descriptor.incoming += take_server_output();
    }
    const std::string padding(2000, 'x');
    SSL_SESSION_set1_ticket_appdata(SSL_get_session(server.get()), padding.data(), padding.size());
    SSL_new_session_ticket(server.get());
    SSL_do_handshake(server.get());
    rest_of_ticket = take_server_output();
    descriptor.incoming = rest_of_ticket.substr(0, 1000);
    rest_of_ticket.erase(0, 1000);
    run_turns();
  }

  std::string take_server_output() {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(server.get())), '\0');
    BIO_read(SSL_get_wbio(server.get()), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  // The plaintext, with "<EOF>" for close_notify.
  std::string read_at_server() {
    run_turns(2);
    const std::string sent = std::exchange(descriptor.written, "");
    BIO_write(SSL_get_rbio(server.get()), sent.data(), static_cast<int>(sent.size()));
    std::string text;
    for (char byte = 0; SSL_read(server.get(), &byte, 1) == 1;) text += byte;
    return (SSL_get_shutdown(server.get()) & SSL_RECEIVED_SHUTDOWN) != 0 ? text + "<EOF>" : text;
  }

  TlsContext server_context{{.role = TlsSettings::Role::server}};
  OpenSslPtr<SSL, SSL_free> server{SSL_new(server_context.native_handle())};
  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& client = open_channel(*loop, descriptor, [this](Channel& channel) {
    channel.add_last<TlsHandler>(std::make_shared<TlsContext>(TlsSettings{.insecure = true}), "localhost");
    channel.add_last<EventRecorder>(log);
  });
  std::string rest_of_ticket;
};

TEST_F(TlsSplitTicketTest, DefersWritesInOrderWithBackPressure) {
  client.write("one "sv);
  client.write("two"sv);
  client.shutdown_output();
  EXPECT_EQ(read_at_server(), "");
  EXPECT_FALSE(client.is_writable() || client.is_delivered());
  descriptor.incoming = rest_of_ticket;
  EXPECT_EQ(read_at_server(), "one two<EOF>");
  EXPECT_EQ(log, (Log{"full", "writable"}));
}

TEST_F(TlsSplitTicketTest, DefersHalfClose) {
  client.shutdown_output();
  EXPECT_EQ(read_at_server(), "");
  descriptor.incoming = rest_of_ticket;
  EXPECT_EQ(read_at_server(), "<EOF>");
}

TEST_F(TlsSplitTicketTest, DefersClose) {
  client.close(CloseMode::flush);
  EXPECT_EQ(read_at_server(), "");
  descriptor.incoming = rest_of_ticket;
  EXPECT_EQ(read_at_server(), "<EOF>");
  EXPECT_EQ(log, Log{"closed"});
}

TEST_F(TlsSplitTicketTest, DeferredCloseTimesOut) {
  client.close(CloseMode::flush);
  FakeClock::advance(10s);
  run_turns(2);
  EXPECT_EQ(log, Log{"failed: timed out waiting for the rest of a TLS post-handshake message"});
}

}  // namespace
}  // namespace reactor
