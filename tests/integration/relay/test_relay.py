"""The relay command."""
import json
import re
import socket
import ssl

import pytest
from harness import (
    HOST,
    LOOPCAT,
    MIB,
    assert_same,
    make_random_bytes,
    receive_bytes,
    reset_connection,
    run_in_thread,
    wait_until,
)
from streams import (
    assert_reset,
    is_idle_for,
    send_eof,
    send_until_blocked,
    send_with_eof,
    wait_until_acknowledged,
    wait_until_cpu_idle,
)


def start_relay(env, port, *options):
    return env.start("relay", *options, f"{HOST}:0", f"{HOST}:{port}").wait_until_listening()


@pytest.fixture(params=["client first", "target first"])
def relayed_connection(request, env):
    """Returns a relay, and the client and target sockets of one connection through it, in either order."""
    target = env.create_listener()
    relay = start_relay(env, target.getsockname()[1], "--drain", "300ms")
    sockets = [env.connect(relay.port), env.accept(target)]
    return relay, *sockets[:: 1 if request.param == "client first" else -1]


def test_half_close_is_forwarded_and_reverse_direction_continues(relayed_connection):
    _, first, second = relayed_connection
    request, reply = make_random_bytes(10 * MIB, 1), make_random_bytes(10 * MIB, 2)
    run_in_thread(send_with_eof, first, request)
    assert_same(receive_bytes(second), request)
    assert is_idle_for(first, 0.1)
    run_in_thread(send_with_eof, second, reply)
    assert_same(receive_bytes(first), reply)


@pytest.mark.parametrize("size", [0, 4, 4 * MIB])
def test_reset_is_forwarded_after_data(relayed_connection, size):
    _, first, second = relayed_connection
    data = make_random_bytes(size)
    receive_future = run_in_thread(receive_bytes, second, size)
    first.sendall(data)
    wait_until_acknowledged(first)
    reset_connection(first)
    assert_same(receive_future.result(), data)
    with pytest.raises(ConnectionResetError):
        second.recv(1)


def test_reset_waits_for_slow_reader(relayed_connection):
    relay, first, second = relayed_connection
    # Larger than the reader's socket buffer, and smaller than the relay's socket buffers.
    data = make_random_bytes(300_000)
    first.sendall(data)
    wait_until_acknowledged(first)
    reset_connection(first)
    wait_until_cpu_idle(relay)
    assert_same(receive_bytes(second, len(data)), data)
    assert_reset(second)


def test_reset_after_half_close_fails_sender(relayed_connection):
    _, first, second = relayed_connection
    send_eof(first)
    assert receive_bytes(second) == b""
    reset_connection(first)
    with pytest.raises((BrokenPipeError, ConnectionResetError)):
        for _ in range(1000):
            second.sendall(bytes(MIB))


def test_blocked_reader_applies_back_pressure(relayed_connection):
    relay, first, second = relayed_connection
    sent = send_until_blocked(first, memoryview(make_random_bytes(MIB) * 100))
    wait_until_cpu_idle(relay)
    second.sendall(b"back")
    assert receive_bytes(first, 4) == b"back"
    send_eof(first)
    assert_same(receive_bytes(second), sent)


@pytest.mark.parametrize("stop, status", [("terminate", 0), ("kill", -9)])
def test_relay_exit_resets_open_connections(relayed_connection, stop, status):
    relay, first, second = relayed_connection
    first.sendall(b"x")
    receive_bytes(second, 1)
    getattr(relay, stop)()
    relay.expect_exit(status)
    assert_reset(first)
    assert_reset(second)


def test_unreachable_target_resets_only_that_client(env):
    port = env.reserve_closed_port()
    relay = start_relay(env, port)
    with socket.create_server((HOST, port)) as target:
        client, served = env.connect(relay.port), env.accept(target)
    assert "reset" in env.expect_error("connect", HOST, relay.port, status=3)
    relay.wait_for_stderr(f"cannot connect to {HOST} {port}: Connection refused")
    send_with_eof(client, b"still here")
    assert receive_bytes(served) == b"still here"


def test_concurrent_clients_are_isolated_and_both_sides_counted(env):
    relay = start_relay(env, env.start_server("serve-echo").port, "--threads", 2)

    def check_echo(seed):
        client, data = env.connect(relay.port), make_random_bytes(MIB, seed)
        run_in_thread(send_with_eof, client, data)
        assert_same(receive_bytes(client), data)

    for client in [run_in_thread(check_echo, seed) for seed in range(20)]:
        client.result()

    def get_counters():
        report = json.loads(env.run("stats", "--json", relay.pid))
        return [report[name] for name in ("connections_open", "connections_total", "bytes_in", "bytes_out")]

    wait_until(lambda: get_counters() == [0, 40, 40 * MIB, 40 * MIB], "the relay's counters")


def test_bulk_data_is_spliced(env):
    trace = ["strace", "-f", "-o", "trace", "-e", "trace=recvfrom,splice", "-s0"]
    relay = env.spawn(
        *trace, LOOPCAT, "relay", "--threads", 1, f"{HOST}:0", f"{HOST}:{env.start_server('discard').port}"
    )
    env.start("connect", HOST, relay.wait_until_listening().port, stdin=env.open_file("/dev/zero"))

    def count_syscall_bytes(syscall):
        return sum(map(int, re.findall(rf"(?m){syscall}.* = (\d+)$", (env.directory / "trace").read_text())))

    # Each byte is spliced twice: into a pipe and out of it.
    wait_until(
        lambda: count_syscall_bytes("splice") // 2 > 16 * MIB + count_syscall_bytes("recvfrom"),
        "more to be spliced than copied",
    )


def test_tls_and_unix_sockets_work_on_either_side(env):
    env.start("serve-echo", "-U", "echo.sock").wait_until_listening()
    inner = env.start("relay", "--tls", f"{HOST}:0", "./echo.sock").wait_until_listening()
    pin = re.search(r"sha256:\w+", inner.read_stderr())[0]
    env.start("relay", "--target-pin", pin, "--target-tls", "./outer.sock", HOST, inner.port).wait_until_listening()
    data = make_random_bytes(3 * MIB)
    assert_same(env.run("connect", "-U", "outer.sock", stdin=data), data)
    verifying_relay = start_relay(env, inner.port, "--target-tls")
    env.run("connect", HOST, verifying_relay.port, status=3)
    verifying_relay.wait_for_stderr("--target-ca")


def test_default_bind_address_is_loopback(env):
    relay = env.start("relay", 0, f"{HOST}:{env.reserve_closed_port()}").wait_until_listening()
    assert set(re.findall(r"Listening on (\S+)", relay.read_stderr())) <= {"127.0.0.1", "::1"}


@pytest.mark.parametrize(
    "addresses",
    ["7 localhost:7", "7 [::1]:7", "0.0.0.0:7 127.0.0.2:7", "[::]:7 ::1 7", "127.0.0.1 7 LOCALHOST 7", "./s ./s"],
)
def test_relay_to_own_address_is_rejected(env, addresses):
    assert "own address" in env.expect_error("relay", *addresses.split(), status=2)


@pytest.mark.parametrize("second_failure", [reset_connection, socket.socket.close], ids=["reset", "close"])
def test_both_sides_close_when_both_fail_under_back_pressure(env, relayed_connection, second_failure):
    relay, first, second = relayed_connection
    send_until_blocked(first, bytes(96 * MIB))
    reset_connection(first)
    second_failure(second)
    wait_until(lambda: env.get_stats(relay)["connections_open"] == 0, "both connections to close")


def test_closed_tls_client_does_not_block_target(env, pki):
    target = env.create_listener()
    relay = start_relay(env, target.getsockname()[1], *pki.get_identity_options())
    client, backend = pki.connect(env, relay.port), env.accept(target)
    client.setblocking(False)
    with pytest.raises(ssl.SSLWantReadError):
        client.unwrap()
    assert receive_bytes(backend) == b""
    client.close()
    with pytest.raises(ConnectionError):
        backend.sendall(bytes(96 * MIB))
