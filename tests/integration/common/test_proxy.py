"""SOCKS5 and HTTP proxies, real and fake. The parsers have unit tests."""
import base64

import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, receive_bytes, receive_line, reset_connection
from peers import start_external_server

DATA = make_random_bytes(MIB)
PASSWORD = "s3cr@t/50%"
for_each_proxy_kind = pytest.mark.parametrize("kind", ["socks5", "http"])


def start_real_proxy(env, kind, password=None):
    """Starts microsocks or ncat, and returns its HOST:PORT."""
    if kind == "socks5":
        arguments = ["microsocks", "-i", HOST, "-p", "{port}", *(["-u", "me", "-P", password] if password else [])]
    else:
        arguments = [
            "ncat",
            "-l",
            "--proxy-type=http",
            *([f"--proxy-auth=me:{password}"] if password else []),
            HOST,
            "{port}",
        ]
    return f"{HOST}:{start_external_server(env, *arguments).port}"


def start_with_fake_proxy(env, url, *arguments, **options):
    """Starts connect with the test as its proxy, whose address replaces {} in `url`."""
    listener = env.create_listener()
    process = env.start("connect", "-x", url.format(f"{HOST}:{listener.getsockname()[1]}"), *arguments, **options)
    return process, listener


def read_http_request(sock):
    return list(iter(lambda: receive_line(sock), b"\r\n"))


def send_proxy_reply(kind, sock, socks_result, status):
    if kind == "http":
        read_http_request(sock)
        return sock.sendall(b"HTTP/1.1 %d Reason\r\n\r\n" % status)
    receive_bytes(sock, 3)
    sock.sendall(b"\5\0")
    receive_bytes(sock, receive_bytes(sock, 5)[4] + 2)
    sock.sendall(bytes([5, socks_result, 0, 1, 0, 0, 0, 0, 0, 0]))


@for_each_proxy_kind
def test_real_proxy_works_with_connect_and_nc_options(env, kind):
    proxy, port = start_real_proxy(env, kind), env.start_server("serve-echo").port
    for arguments in (
        ["connect", "--proxy", f"{kind.upper()}://{proxy}/"],
        ["nc", "-X", "5" if kind == "socks5" else "connect", "-x", proxy],
    ):
        process = env.start(*arguments, HOST, port, stdin=PIPE)
        process.stdin.write(b"hello\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"hello\n"


@for_each_proxy_kind
def test_password_from_url_or_environment_is_used_and_not_logged(env, kind):
    proxy, port = start_real_proxy(env, kind, PASSWORD), env.start_server("discard").port
    for userinfo, variable, status in (
        (f"me:{PASSWORD}@", "me:wrong", 0),
        ("me:s3cr%40t%2f50%25@", "", 0),
        ("", f"me:{PASSWORD}\r\n", 0),
        ("me:s3crat@", "", 1),
        ("", "me:s3crat", 1),
        ("", "", 1),
    ):
        arguments = ["connect", "-vz", "-x", f"{kind}://{userinfo}{proxy}", HOST, port]
        process = env.start(*arguments, variables={"LOOPCAT_PROXY_AUTH": variable})
        process.expect_exit(status)
        assert "s3cr" not in process.read_stderr() and ("LOOPCAT_PROXY_AUTH" in process.read_stderr()) == bool(status)


@pytest.mark.parametrize(
    "arguments",
    [
        "-x ftp://{0} {1}",
        "-x socks5://{0}:0 {1}",
        "-X connect -x socks5://{0} {1}",
        "-X socks5://{0} {1}",
        "socks5://{0} 80",
        "{1} {0}",
        "--proxi=http://{0} {1}",
        "-u -x socks5://{0} {1}",
        "-x socks5://{2}{0} {1}",
        "-x http://a%3A{0} {1}",
    ],
)
def test_usage_error_does_not_leak_password(env, arguments):
    port = env.reserve_closed_port()
    arguments = arguments.format(f"me:{PASSWORD}@{HOST}:{port}", f"{HOST} {port}", "u" * 255)
    assert "s3cr" not in env.expect_error("connect", *arguments.split(), status=2)


@pytest.mark.parametrize("password", ["s3cr", "s3cr,et", "s3cr:et/x", "s3cr'@et"])
@pytest.mark.parametrize(
    "arguments",
    [
        "-x socks5://{0} {1}",
        "--proxy=http://{0} connect {1}",
        "--proxy-auth me:{2} {1}",
        "socks5://{0}",
        "connect me:{2}@localhost",
        "connect me:{2}@localhost 1",
        "connect localhost me:{2}@localhost",
        "connect -x {0} -x other{0} {1}",
        "connect -w {0} {1}",
        "nc -X {0} -x {0} {1}",
        "wait redis://{0}",
        "relay 0 http://{0}",
    ],
)
def test_misplaced_password_is_not_leaked(env, arguments, password):
    port = env.reserve_closed_port()
    arguments = arguments.format(f"me:{password}@{HOST}:{port}", f"{HOST} {port}", password)
    assert "s3cr" not in env.expect_error(*arguments.split(), status=2)


def test_runtime_error_does_not_leak_password(env):
    assert "s3cr" not in env.expect_error("connect", "-U", f"socks5://me:s3cr@{HOST}:1", status=1)


@for_each_proxy_kind
def test_tls_through_proxy_verifies_target(env, pki, kind):
    proxy = ["-x", f"{kind}://{start_real_proxy(env, kind)}"]
    port = env.start_server("serve-echo", *pki.get_identity_options()).port
    # ncat stops reading one direction while the other is blocked, so the echo must fit in the socket buffers.
    assert_same(env.run("connect", *proxy, *pki.trust_options, HOST, port, stdin=DATA[:50_000]), DATA[:50_000])
    port = env.start_server("serve-echo", *pki.get_identity_options("wildcard")).port
    assert "name mismatch" in env.expect_error("connect", *proxy, *pki.trust_options, HOST, port, status=1)


def test_proxy_resolves_name_and_stdin_waits_for_tunnel(env):
    stdin = env.open_input(DATA)
    process, listener = start_with_fake_proxy(env, "http://me:pw@{}", "-n", "inner.test", "ssh", stdin=stdin)
    with env.accept(listener) as sock:
        request = read_http_request(sock)
        assert request[0] == b"CONNECT inner.test:22 HTTP/1.1\r\n"
        assert b"Proxy-Authorization: Basic " + base64.b64encode(b"me:pw") + b"\r\n" in request
        assert stdin.tell() == 0
        sock.sendall(b"HTTP/1.1 200 OK\r\n\r\nSSH-2.0")
        assert_same(receive_bytes(sock), DATA)
    assert process.expect_exit() == b"SSH-2.0"


def test_starttls_reads_greeting_coalesced_with_proxy_reply(env, pki):
    process, listener = start_with_fake_proxy(
        env, "http://{}", "--starttls", "pop3", "--ca", pki.ca_path, "inner.test", 110
    )
    sock = env.accept(listener)
    read_http_request(sock)
    sock.sendall(b"HTTP/1.1 200 OK\r\n\r\n+OK hi\r\n")
    assert receive_line(sock) == b"STLS\r\n"
    sock.sendall(b"+OK\r\n")
    tls_socket = pki.accept(env, sock)
    tls_socket.sendall(b"inside")
    tls_socket.unwrap()
    assert process.expect_exit() == b"inside"


@for_each_proxy_kind
def test_retry_continues_on_refusal_and_stops_on_denial(env, kind):
    process, listener = start_with_fake_proxy(env, kind + "://{}", "--retry", 60, "inner.test", 80)
    send_proxy_reply(kind, env.accept(listener), 5, 502)
    send_proxy_reply(kind, env.accept(listener), 2, 403)
    process.expect_exit(1)
    assert ("not allowed" if kind == "socks5" else "403") in process.read_stderr()


@for_each_proxy_kind
@pytest.mark.parametrize(
    "fault, expected_error", [("close", "proxy closed"), ("reset", "proxy reset"), ("stall", "timed out")]
)
def test_failed_proxy_handshake_exits_with_status_1(env, kind, fault, expected_error):
    process, listener = start_with_fake_proxy(
        env, kind + "://{}", "-w", 0.2 if fault == "stall" else 60, "inner.test", 80
    )
    if fault != "stall":
        sock = env.accept(listener)
        read_http_request(sock) if kind == "http" else receive_bytes(sock, 3)
        reset_connection(sock) if fault == "reset" else sock.close()
    process.expect_exit(1)
    assert expected_error in process.read_stderr()


def test_unreachable_proxy_is_named_in_error(env):
    port = env.reserve_closed_port()
    message = env.expect_error("connect", "-x", f"{HOST}:{port}", "inner.test", 80, status=1)
    assert f"the proxy {HOST} {port}: Connection refused" in message


@pytest.mark.parametrize("name", ["a\r\nHost: b", "a b", "a\x1b", "a" * 300])
def test_invalid_host_name_is_rejected_before_connecting(env, name):
    process, listener = start_with_fake_proxy(env, "http://{}", name, 80)
    process.expect_exit(2)
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()
