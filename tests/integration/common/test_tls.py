"""TLS: certificate verification, options, handshake failures and termination."""
import ctypes
import hashlib
import os
import re
import socket
import ssl

import pytest
from harness import HOST, MIB, PIPE, TIMEOUT_SECONDS, assert_same, make_random_bytes, receive_bytes, reset_connection
from peers import TLS12, for_each_tls_version
from streams import assert_reset, is_idle_for, read_exactly, write_stdin

DATA = make_random_bytes(MIB)


def is_echoed(env, *arguments, **options):
    return env.run("connect", *arguments, stdin=b"hi", **options) == b"hi"


def get_connect_error(env, *arguments):
    return env.expect_error("connect", *arguments, stdin=b"secret", status=1)


def dup_tcp_socket(tls_socket):
    raw = socket.socket(fileno=os.dup(tls_socket.fileno()))
    raw.settimeout(TIMEOUT_SECONDS)
    return raw


# Certificate verification


@pytest.mark.parametrize("bind_address, connect_host", [(HOST, HOST), ("::1", "::1"), (HOST, "localhost")])
def test_host_names_and_ip_addresses_are_verified(env, pki, bind_address, connect_host):
    server = env.start("serve-echo", *pki.get_identity_options(), bind_address, 0).wait_until_listening()
    assert is_echoed(env, *pki.trust_options, connect_host, server.port)


@pytest.mark.parametrize(
    "name, trusts_ca, expected_error",
    [
        ("server", False, "unknown issuer.*--ca"),
        ("untrusted", True, "unknown issuer.*self-signed.*--pin"),
        ("expired", True, "expired.*--insecure"),
        ("wildcard", True, "name mismatch.*127.0.0.1.*--sni"),
    ],
)
def test_invalid_certificate_is_explained_and_gets_no_data(env, pki, name, trusts_ca, expected_error):
    server = env.start_server("listen", "-k", *pki.get_identity_options(name))
    assert re.search(
        expected_error, get_connect_error(env, *(pki.trust_options if trusts_ca else ["--tls"]), HOST, server.port)
    )
    env.run("connect", "--ssl", "--insecure", HOST, server.port, stdin=b"public")
    assert read_exactly(server.stdout.fileno(), 6) == b"public"


def test_ca_option_replaces_system_store(env, pki):
    port, store = env.start_server("serve-echo", *pki.get_identity_options()).port, {"SSL_CERT_FILE": str(pki.ca_path)}
    assert is_echoed(env, "--tls", HOST, port, variables=store)
    env.expect_error("connect", "--tls", "--ca", pki.get_cert_path("untrusted"), HOST, port, variables=store, status=1)


def test_sni_name_is_verified(env, pki):
    port = env.start_server("serve-echo", *pki.get_identity_options("wildcard")).port
    for name in ("a.example.test", "A.Example.Test."):
        assert is_echoed(env, *pki.trust_options, "--sni", name, HOST, port)
    for name in ("example.test", "a.b.example.test"):
        assert "name mismatch" in get_connect_error(env, *pki.trust_options, "--sni", name, HOST, port)


@pytest.mark.parametrize("arguments, sent", [([], None), (["--sni", "inner.test"], "inner.test")])
def test_sni_is_sent_for_names_only(env, pki, arguments, sent):
    context, names = pki.create_server_context(), []
    context.sni_callback = lambda _, name, __: names.append(name)
    _, sock = env.start_client("connect", *pki.trust_options, *arguments)
    context.wrap_socket(sock, server_side=True).close()
    assert names == [sent]


def test_generated_certificate_matches_printed_pin(env):
    server = env.start_server("serve-echo", "--tls")
    pin = server.wait_for_stderr("sha256:[0-9a-f]{64}")[0]
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((HOST, server.port)))
    assert pin == "sha256:" + hashlib.sha256(certificate).hexdigest()
    assert is_echoed(env, "--tls", "--pin", pin, HOST, server.port)
    assert "pin" in get_connect_error(env, "--tls", "--pin", pin, HOST, env.start_server("serve-echo", "--tls").port)


def test_pin_in_openssl_format_trusts_one_certificate(env, pki):
    def pin(name):
        printed = pki.run_openssl("x509", "-in", pki.get_cert_path(name), "-noout", "-fingerprint", "-sha256")
        return ["--tls", "--pin", "SHA256:" + printed.split("=")[1]]

    port = env.start_server("serve-echo", *pki.get_identity_options("expired")).port
    assert is_echoed(env, *pin("expired"), HOST, port)
    assert "does not match the pin" in get_connect_error(env, *pin("ca"), HOST, port)


def test_server_with_ca_requires_client_certificate(env, pki):
    server = env.start_server("listen", "-k", *pki.get_identity_options(), "--ca", pki.ca_path)
    client_arguments = ["connect", "--ca", pki.ca_path, HOST, server.port]
    assert "--cert" in env.expect_error(*client_arguments, "--tls", status=1)
    assert "--cert" in env.expect_error(*client_arguments, "--tls", stdin=DATA * 8, status=1)
    message = env.expect_error(*client_arguments, *pki.get_identity_options("untrusted"), stdin=b"secret", status=1)
    assert "rejected" in message
    env.run(*client_arguments, *pki.get_identity_options("client"), stdin=b"welcome")
    assert read_exactly(server.stdout.fileno(), 7) == b"welcome"


def test_probe_waits_for_client_certificate_verification(env, pki):
    port = env.start_server("serve-echo", *pki.get_identity_options(), "--ca", pki.ca_path).port
    scan_arguments = ["connect", "-z", "-w30", "--ca", pki.ca_path, HOST, port]
    assert (
        env.run(*scan_arguments, "--tls", status=1)
        == env.run(*scan_arguments, *pki.get_identity_options("untrusted"), status=1)
        == b""
    )
    env.run(*scan_arguments, *pki.get_identity_options("client"))
    env.run("wait", "--ca", pki.ca_path, *pki.get_identity_options("client"), f"{HOST}:{port}")


@for_each_tls_version
def test_missing_client_certificate_is_reported(env, pki, version):
    context = pki.create_server_context(version)
    context.verify_mode = ssl.CERT_REQUIRED
    process, sock = env.start_client("connect", *pki.trust_options)
    with pytest.raises(ssl.SSLError):
        context.wrap_socket(sock, server_side=True)
    process.expect_exit(1)
    assert "requires a client certificate" in process.read_stderr()


def test_alpn_is_negotiated_and_logged(env, pki):
    port = env.start_server("serve-echo", *pki.get_identity_options(), "--alpn", "h2,http/1.1").port
    process = env.start("connect", "-vz", *pki.trust_options, "--alpn", "other, http/1.1", HOST, port)
    process.expect_exit()
    assert re.search(
        r"TLSv1.3, cipher TLS_\w+, ALPN http/1.1, subject CN=server, expires \d{4}-", process.read_stderr()
    )
    assert "no application protocol" in get_connect_error(env, *pki.trust_options, "--alpn", "other", HOST, port)


# Files and options


def test_combined_key_and_certificate_file_with_crlf_is_accepted(env, pki):
    combined_file = env.write_file(
        "both",
        (pki.get_key_path("server").read_bytes() + pki.get_cert_path("server").read_bytes()).replace(b"\n", b"\r\n"),
    )
    assert is_echoed(
        env, *pki.trust_options, HOST, env.start_server("serve-echo", "--tls", "--cert", combined_file).port
    )


def test_invalid_file_is_named_in_error(env, pki):
    cert, invalid_file = pki.get_cert_path("server"), env.write_file("invalid", b"invalid\n")
    for arguments, expected_error in (
        (["--cert", "absent"], "absent: No such file"),
        (["--cert", cert, "--key", "absent"], "absent: No such file"),
        (["--cert", invalid_file], "invalid: .*PEM"),
        (["--ca", invalid_file], "invalid: .*PEM"),
        (["--cert", cert], "server.crt: no PEM private key"),
        (["--cert", cert, "--key", pki.get_key_path("client")], "does not match"),
    ):
        assert re.search(expected_error, env.expect_error("listen", "--tls", *arguments, HOST, 0, status=1))


def test_passphrase_is_never_read_from_stdin(env, pki):
    pki.run_openssl(
        "pkey", "-in", pki.get_key_path("server"), "-aes128", "-passout", "pass:phrase", "-out", env.directory / "key"
    )
    arguments = ["listen", "--tls", "--cert", pki.get_cert_path("server"), "--key", "key", HOST, 0]
    assert "encrypted" in env.expect_error(*arguments, stdin=b"phrase\n", status=1)


@pytest.mark.parametrize(
    "arguments",
    ["--ca x", "--tls-allow-eof", "--tls --key x", "--tls --pin 12", "--tls --insecure --ca x", "--starttls ftp"],
)
def test_invalid_options_exit_with_status_2(env, arguments):
    env.expect_error("connect", *arguments.split(), HOST, env.reserve_closed_port(), status=2)


# Handshake failures


def test_non_tls_server_is_reported(env):
    for command in (["serve-echo"], ["chat", "-l"]):
        message = get_connect_error(env, "--tls", "--insecure", HOST, env.start_server(*command).port)
        assert "data that is not TLS" in message
    message = get_connect_error(env, "--tls", "--insecure", "-w", "0.2", HOST, env.start_server("discard").port)
    assert "timed out" in message
    process, sock = env.start_client("connect", "--tls", "--insecure")
    sock.recv(1)
    reset_connection(sock)
    process.expect_exit(1)
    assert "during the TLS handshake" in process.read_stderr()


@pytest.mark.parametrize(
    "data", [b"x", b"plain text\n", b"GET / HTTP/1.0\r\n\r\n", b"\0\3\3\xff\xff binary", b"\x16\3\1\0\5\1\0\0\1x"]
)
def test_plaintext_client_is_reset(env, data):
    listener = env.start_server("listen", "--tls")
    env.run("connect", HOST, listener.port, stdin=data, status=3)
    assert listener.expect_exit(1) == b""


def test_stalled_handshake_does_not_block_other_clients(env, pki):
    listener = env.start_server("listen", *pki.get_identity_options())
    env.connect(listener.port).sendall(b"\x16\x03")
    env.connect(listener.port).close()
    env.run("connect", *pki.trust_options, HOST, listener.port, stdin=b"hi")
    assert listener.expect_exit() == b"hi"


# Termination


def test_half_close_sends_close_notify(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options, stdin=env.open_input(DATA))
    tls_socket = pki.accept(env, sock)
    assert_same(receive_bytes(tls_socket), DATA)
    tls_socket.sendall(b"reply")
    assert receive_bytes(tls_socket.unwrap()) == b""
    assert process.expect_exit() == b"reply"


def test_tls_1_2_half_closes_only_with_shutdown_option(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options, stdin=env.open_input(b"request"))
    tls_socket = pki.accept(env, sock, TLS12)
    assert receive_bytes(tls_socket, 7) == b"request" and is_idle_for(tls_socket)
    tls_socket.sendall(b"reply")
    tls_socket.unwrap()
    assert process.expect_exit() == b"reply"

    process, sock = env.start_client("connect", "-N", *pki.trust_options, stdin=env.open_input(b"request"))
    assert receive_bytes(pki.accept(env, sock, TLS12)) == b"request"


@for_each_tls_version
@pytest.mark.parametrize("arguments, status", [([], 3), (["--tls-allow-eof"], 0)])
def test_eof_without_close_notify_requires_allow_eof(env, pki, version, arguments, status):
    process, sock = env.start_client("connect", *pki.trust_options, *arguments)
    with pki.accept(env, sock, version) as tls_socket:
        tls_socket.sendall(b"truncated")
    assert process.expect_exit(status) == b"truncated"
    assert ("--tls-allow-eof" in process.read_stderr()) == (status == 3)


def test_tcp_half_close_gets_echo_without_close_notify(env, pki):
    tls_socket = pki.connect(env, env.start_server("serve-echo", *pki.get_identity_options()).port)
    # The echo exceeds the receive window, so the server reads EOF while the echo is still queued.
    tls_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    tls_socket.sendall(DATA[:200_000])
    with dup_tcp_socket(tls_socket) as raw:
        raw.shutdown(socket.SHUT_WR)
    assert_same(receive_bytes(tls_socket, 200_000), DATA[:200_000])
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        tls_socket.recv(1)


def test_corrupt_record_exits_with_status_3_after_valid_data(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options)
    tls_socket = pki.accept(env, sock)
    tls_socket.sendall(b"good")
    os.write(tls_socket.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))
    assert process.expect_exit(3) == b"good"


def test_repeated_renegotiation_exits_with_status_3(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options)
    sock.setblocking(True)
    # Python's ssl module cannot request renegotiation.
    openssl = ctypes.CDLL("libssl.so.3")
    openssl.TLSv1_2_server_method.restype = openssl.SSL_CTX_new.restype = openssl.SSL_new.restype = ctypes.c_void_p
    context = ctypes.c_void_p(openssl.SSL_CTX_new(ctypes.c_void_p(openssl.TLSv1_2_server_method())))
    openssl.SSL_CTX_use_certificate_chain_file(context, bytes(pki.get_cert_path("server")))
    openssl.SSL_CTX_use_PrivateKey_file(context, bytes(pki.get_key_path("server")), 1)
    server = ctypes.c_void_p(openssl.SSL_new(context))
    openssl.SSL_set_fd(server, sock.fileno())
    assert openssl.SSL_accept(server) == 1
    for _ in range(5000):
        if openssl.SSL_renegotiate(server) != 1 or openssl.SSL_do_handshake(server) != 1:
            break
    openssl.ERR_clear_error()
    process.expect_exit(3)
    assert "too many TLS renegotiation requests" in process.read_stderr()


def test_signal_resets_without_close_notify(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options, stdin=PIPE)
    tls_socket = pki.accept(env, sock)
    write_stdin(process, b"part")
    assert receive_bytes(tls_socket, 4) == b"part"
    process.terminate()
    with dup_tcp_socket(tls_socket) as raw:
        assert_reset(raw)


def test_write_to_closed_peer_exits_with_status_3(env, pki):
    listener = env.start_server("listen", "-q0", *pki.get_identity_options(), stdin=env.open_input(b"bye"))
    process = env.start("connect", *pki.trust_options, HOST, listener.port, stdin=PIPE)
    assert process.stdout.read() == b"bye"
    listener.expect_exit()
    process.expect_exit(3, b"too late")
