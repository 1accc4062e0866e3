"""Each command over each stream transport. test_matrix.py does the same for the kinds of stdin and stdout."""
import json

import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, run_in_thread
from peers import start_external_server
from streams import read_exactly

DATA = make_random_bytes(3 * MIB)


class Transport:
    """Starts a server and its clients over one transport stack."""

    def __init__(self, env, pki, layers):
        self.env = env
        self.name = {"unix": "./s", "abstract": f"@{env.directory}"}.get(layers[0])
        self.server_options = pki.get_identity_options() if "tls" in layers else []
        self.client_options = pki.trust_options if "tls" in layers else []
        if "socks5" in layers:
            proxy = start_external_server(env, "microsocks", "-i", HOST, "-p", "{port}")
            self.client_options += ["-x", f"{HOST}:{proxy.port}"]

    def get_arguments(self, command):
        """Returns `command` and the address in the syntax of that command."""
        return [command, *["-U"] * bool(self.name and command not in ("wait", "relay")), self.address]

    def start_server(self, command, *arguments, **options):
        self.address = self.name or f"{HOST}:0"
        server = self.env.start(
            *self.get_arguments(command), *arguments, "-v", *self.server_options, **options
        ).wait_until_listening()
        self.address = self.name or f"{HOST}:{server.port}"
        return server

    def start_client(self, command, *arguments, **options):
        return self.env.start(*self.get_arguments(command), *arguments, *self.client_options, **options)


# microsocks does not forward a TCP half-close, so it is tested only with TLS, which uses close_notify.
@pytest.fixture(params=["tcp", "unix", "abstract", "tcp+tls", "unix+tls", "tcp+socks5+tls"])
def transport(request, env, pki):
    return Transport(env, pki, request.param.split("+"))


def test_connect_and_listen_are_full_duplex(env, transport):
    listener = transport.start_server("listen", stdin=env.open_input(DATA[::-1]))
    received = run_in_thread(listener.expect_exit)
    assert_same(transport.start_client("connect", stdin=PIPE).expect_exit(stdin=DATA), DATA[::-1])
    assert_same(received.result(), DATA)


def test_serve_echo_and_bench(transport):
    server = transport.start_server("serve-echo")
    for data in (b"", b"x", DATA):
        assert_same(transport.start_client("connect", stdin=PIPE).expect_exit(stdin=data), data)
    report = transport.start_client("bench", "--duration", 0.05, "--connections", 2, "--json").expect_exit()
    assert json.loads(report)["errors"] == 0
    server.terminate()
    server.expect_exit()


def test_discard_scan_and_wait(transport):
    transport.start_server("discard")
    assert transport.start_client("connect", stdin=PIPE).expect_exit(stdin=DATA) == b""
    transport.start_client("connect", "-z").expect_exit()
    transport.start_client("wait").expect_exit()


def test_chat_and_graceful_shutdown(transport):
    server = transport.start_server("chat", "-l")
    members = [transport.start_client("connect") for _ in range(3)]
    for member in members:
        assert member.stdout.readline().startswith(b"* ")
    transport.start_client("chat", "--nick", "ada", stdin=PIPE).expect_exit(stdin=b"hello\n")
    server.terminate()
    for member in members:
        assert b"<ada> hello\n" in member.stdout.read()
        member.expect_exit()
    server.expect_exit()


def test_exec_replies_after_half_close(transport):
    transport.start_server("listen", "-k", "--exec", "wc -c")
    for _ in range(2):
        assert int(transport.start_client("connect", stdin=PIPE).expect_exit(stdin=DATA)) == len(DATA)


def test_relay_listens_on_transport(env, transport):
    transport.start_server("relay", f"{HOST}:{env.start_server('serve-echo').port}")
    assert_same(transport.start_client("connect", stdin=PIPE).expect_exit(stdin=DATA), DATA)


def test_relay_connects_over_transport(env, transport):
    transport.start_server("serve-echo")
    arguments = [
        {"--tls": "--target-tls", "--ca": "--target-ca"}.get(option, option) for option in transport.client_options
    ]
    relay = env.start("relay", *arguments, f"{HOST}:0", transport.address).wait_until_listening()
    assert_same(env.run("connect", HOST, relay.port, stdin=DATA), DATA)


def test_lines_merges_peers_by_whole_lines(env, transport):
    logs = [b"".join(b"%d %d %s\n" % (peer, n, b"x" * (n % 300)) for n in range(3000)) for peer in range(4)]
    listener = transport.start_server("listen", "-k", "--lines")
    senders = [
        transport.start_client("connect", stdin=env.open_file(env.write_file(f"in{n}", log)))
        for n, log in enumerate(logs)
    ]
    lines = read_exactly(listener.stdout.fileno(), sum(map(len, logs))).splitlines(keepends=True)
    for peer, sender in enumerate(senders):
        sender.expect_exit()
        assert_same(b"".join(line for line in lines if line.startswith(b"%d " % peer)), logs[peer])
