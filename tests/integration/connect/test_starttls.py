"""connect --starttls for SMTP, IMAP, POP3 and PostgreSQL."""
import socket

import pytest
from harness import receive_bytes, receive_line, run_in_thread
from streams import is_idle_for

# For each protocol, the (client request, server reply) pairs that precede the TLS handshake.

EXCHANGES = {
    "smtp": [
        (b"", b"220-wait\r\n220 hi\r\n"),
        (b"EHLO [127.0.0.1]\r\n", b"250-hi\r\n250 STARTTLS\r\n"),
        (b"STARTTLS", b"220 go\r\n"),
    ],
    "imap": [(b"", b"* OK hi\r\n"), (b"a STARTTLS\r\n", b"* CAPABILITY IMAP4rev1\r\na OK go\r\n")],
    "pop3": [(b"", b"+OK hi\r\n"), (b"STLS\r\n", b"+OK go\r\n")],
    "postgres": [(b"\0\0\0\x08\x04\xd2\x16\x2f", b"S")],
}
REJECTIONS = {"smtp": b"454 \x1b[2Jno\r\n", "imap": b"a BAD no\r\n", "pop3": b"-ERR no\r\n", "postgres": b"N"}


def start_upgrade(env, pki, protocol, *arguments):
    """Acts as the server up to its final reply. Returns the client process, the socket and that unsent reply."""
    process, sock = env.start_client(
        "connect", "--starttls", protocol, "--ca", pki.ca_path, *arguments, stdin=env.open_input(b"secret")
    )
    reply = b""
    for request, next_reply in EXCHANGES[protocol]:
        sock.sendall(reply)
        if request:
            assert (receive_bytes(sock, 8) if protocol == "postgres" else receive_line(sock)).startswith(request)
        reply = next_reply
    return process, sock, reply


def test_starttls_half_closes_with_shutdown_option(env, pki):
    _, sock, accept_reply = start_upgrade(env, pki, "pop3", "-N")
    sock.sendall(accept_reply)
    assert receive_bytes(pki.accept(env, sock)) == b"secret"


def test_ehlo_tags_ipv6_address_literal(env):
    listener = env.create_listener("::1")
    env.start("connect", "--starttls", "smtp", "::1", listener.getsockname()[1])
    (sock := env.accept(listener)).sendall(b"220 hi\r\n")
    assert receive_line(sock) == b"EHLO [IPv6:::1]\r\n"


@pytest.mark.parametrize("protocol", EXCHANGES)
def test_starttls_upgrades_connection(env, pki, protocol):
    process, sock, accept_reply = start_upgrade(env, pki, protocol)
    sock.sendall(accept_reply)
    tls_socket = pki.accept(env, sock)
    assert receive_bytes(tls_socket, 6) == b"secret" and is_idle_for(tls_socket)
    tls_socket.sendall(b"inside")
    tls_socket.unwrap()
    assert process.expect_exit() == b"inside"


@pytest.mark.parametrize("protocol", EXCHANGES)
def test_rejected_starttls_sends_no_data(env, pki, protocol):
    process, sock, _ = start_upgrade(env, pki, protocol)
    sock.sendall(REJECTIONS[protocol])
    assert process.expect_exit(1) == b""
    assert "declined" in process.read_stderr() and "\x1b" not in process.read_stderr()
    with pytest.raises(ConnectionResetError):
        sock.recv(1)


@pytest.mark.parametrize("protocol", EXCHANGES)
@pytest.mark.parametrize("is_coalesced", [True, False])
def test_plaintext_after_starttls_reply_exits_with_status_1(env, pki, protocol, is_coalesced):
    process, sock, accept_reply = start_upgrade(env, pki, protocol)
    sock.sendall(accept_reply + b"x" * is_coalesced)
    if not is_coalesced:
        sock.recv(1, socket.MSG_PEEK)
        sock.sendall(b"x")
    run_in_thread(pki.create_server_context().wrap_socket, sock, True)
    assert process.expect_exit(1) == b""
