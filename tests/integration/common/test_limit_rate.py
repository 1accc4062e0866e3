"""--limit-rate on connect and listen. Durations have only lower bounds."""
import contextlib
import time

import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, receive_bytes, reset_connection
from streams import for_connect_and_listen, receive_until_reset, send_with_eof, wait_until_acknowledged

BURST_SECONDS = 0.1


@contextlib.contextmanager
def assert_min_duration(byte_count, bytes_per_second):
    start_time = time.monotonic()
    yield
    assert time.monotonic() - start_time >= byte_count / bytes_per_second - BURST_SECONDS


@for_connect_and_listen
@pytest.mark.parametrize("size", [50, 4 * MIB])
def test_limits_sending(env, start_session, size):
    data = make_random_bytes(size)
    process, sock = start_session("--limit-rate", 2 * size, stdin=PIPE)
    with assert_min_duration(size, 2 * size):
        env.spawn("cat", env.write_file("data", data), stdout=process.stdin)
        assert_same(receive_bytes(sock, size), data)
    sock.close()
    process.expect_exit()


@for_connect_and_listen
@pytest.mark.parametrize("size", [50, 4 * MIB])
def test_limits_receiving(env, start_session, size):
    data = make_random_bytes(size)
    process, sock = start_session("--limit-rate", 2 * size, stdout=env.open_file("out", "wb"))
    with assert_min_duration(size, 2 * size):
        send_with_eof(sock, data)
        process.expect_exit()
    assert_same((env.directory / "out").read_bytes(), data)


@pytest.mark.parametrize("transport", [[], ["--psk"]], ids=["plain", "tls"])
def test_echo_is_complete(env, transport):
    env.variables["LOOPCAT_PSK"] = "ab" * 16
    data, port = make_random_bytes(4 * MIB), env.start_server("serve-echo", *transport).port
    with assert_min_duration(len(data), 8 * MIB):
        client = env.start("connect", *transport, "--limit-rate", "8M", HOST, port, stdin=env.open_input(data))
        assert_same(client.expect_exit(), data)


@pytest.mark.parametrize("mode", [["--lines"], ["--exec", "cat >> out"]], ids=["lines", "exec"])
def test_keep_open_limit_covers_all_clients(env, mode):
    listener = env.start_server("listen", "-k", "--limit-rate", 80000, *mode, stdout=env.open_file("out", "ab"))
    clients = [env.connect(listener.port) for _ in range(4)]
    with assert_min_duration(40000, 80000):
        for sock in clients:
            send_with_eof(sock, b"123456789\n" * 1000)
        for sock in clients:
            assert receive_bytes(sock) == b""
    assert (env.directory / "out").stat().st_size == 40000


def test_quit_after_waits_for_queued_output(env):
    data = make_random_bytes(5000)
    process, sock = env.start_client("connect", "-q0", "--limit-rate", 10000, stdin=env.open_input(data))
    assert_same(receive_bytes(sock), data)
    process.expect_exit()


def test_timeouts_do_not_expire_between_sent_bytes(env):
    process, sock = env.start_client("connect", "-w", 0.8, "--limit-rate", 1, "-q0", stdin=env.open_input(b"abc"))
    assert receive_bytes(sock) == b"abc"
    process.expect_exit()


def test_quit_after_waits_for_unread_input(env):
    process, sock = env.start_client("connect", "-q0", "--limit-rate", 2, stdin=PIPE)
    sock.sendall(b"abc")
    wait_until_acknowledged(sock)
    assert process.expect_exit() == b"abc"


@for_connect_and_listen
def test_reset_with_queued_output_is_status_3(env, start_session):
    process, sock = start_session("-q0", "--limit-rate", 10, stdin=env.open_input(bytes(10000)))
    receive_bytes(sock, 1)
    reset_connection(sock)
    process.expect_exit(3)


@for_connect_and_listen
def test_input_before_reset_is_written(env, start_session):
    data = make_random_bytes(5000)
    process, sock = start_session("-d", "--limit-rate", 10000)
    sock.sendall(data)
    wait_until_acknowledged(sock)
    reset_connection(sock)
    assert_same(process.expect_exit(3), data)


def test_failed_command_delivers_output_before_reset(env):
    process, sock = env.start_client("connect", "--limit-rate", 10000, "--exec", "head -c 5000 /dev/zero; exit 7")
    assert_same(receive_until_reset(sock), bytes(5000))
    process.expect_exit(7)


@pytest.mark.parametrize("line", ["connect -u --limit-rate 1k", "connect -z --limit-rate 1k", "connect --limit-rate 0"])
def test_usage_errors(env, line):
    assert "--limit-rate" in env.expect_error(*line.split(), HOST, env.reserve_closed_port(), status=2)
