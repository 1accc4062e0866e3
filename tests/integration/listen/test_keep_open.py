"""listen -k: sequential clients, stdin hand-over, and shutdown."""
import os
import signal

import pytest
from harness import (
    HOST,
    MIB,
    PIPE,
    TIMEOUT_SECONDS,
    assert_same,
    make_random_bytes,
    receive_bytes,
    reset_connection,
    run_in_thread,
    wait_until,
)
from streams import (
    assert_reset,
    get_error_lines,
    is_idle_for,
    receive_until_reset,
    send_eof,
    send_until_blocked,
    send_with_eof,
    wait_until_acknowledged,
    write_stdin,
)

DATA = make_random_bytes(12 * MIB)
LINES = b"0123456789abcde\n" * (4 * MIB)
with_and_without_lines = pytest.mark.parametrize("line_options", [[], ["--lines"]], ids=["stdio", "lines"])


def test_serves_peers_sequentially_and_survives_reset(env):
    process = env.start_server("listen", "-kv", stdin=PIPE)
    first, second, third = (env.connect(process.port) for _ in range(3))
    send_with_eof(third, b"3")
    second.sendall(b"2")
    wait_until_acknowledged(second)
    reset_connection(second)
    send_with_eof(first, b"1")
    assert receive_bytes(first) == receive_bytes(third) == b""
    assert process.stdout.read(3) == b"123" and is_idle_for(process.stdout)
    assert process.read_stderr().count(f"Connection received on {HOST} ") == 3
    assert process.read_stderr().count("loopcat: ") == 1


def test_peer_receives_all_available_stdin(env):
    process = env.start_server("listen", "-k", stdin=env.open_input(DATA))
    for expected in (DATA, b""):
        peer = env.connect(process.port)
        send_eof(peer)
        assert_same(receive_bytes(peer), expected)


def start_half_closed_download(env):
    process = env.start_server("listen", "-k", stdin=PIPE)
    peer = env.connect(process.port)
    write_stdin(process, b"first")
    assert receive_bytes(peer, 5) == b"first"
    send_eof(peer)
    return process, peer


def test_half_closed_peer_receives_rest_of_started_stdin(env):
    process, peer = start_half_closed_download(env)
    assert is_idle_for(peer, 2.5)
    received = run_in_thread(receive_bytes, peer)
    write_stdin(process, DATA)
    process.stdin.close()
    assert_same(received.result(), DATA)
    assert not get_error_lines(process)


def test_half_closed_peer_is_reset_for_waiting_client_when_stdin_is_idle(env):
    process, peer = start_half_closed_download(env)
    waiting = env.connect(process.port)
    write_stdin(process, b"second")
    assert receive_until_reset(peer) == b"second"
    process.wait_for_stderr("reset after 11 bytes of stdin: another client is waiting")
    write_stdin(process, b"third")
    assert receive_bytes(waiting, 5) == b"third"


def test_reset_client_does_not_count_as_waiting(env):
    process, peer = start_half_closed_download(env)
    reset_connection(env.connect(process.port))
    assert is_idle_for(peer, 2.5)
    env.connect(process.port)
    assert_reset(peer)


def test_drain_writes_data_of_waiting_clients(env):
    process = env.start_server("listen", "-k")
    idle, *waiting = (env.connect(process.port) for _ in range(4))
    for peer in waiting:
        send_with_eof(peer, b"sent ")
        wait_until_acknowledged(peer)
    process.terminate()
    assert process.expect_exit() == b"sent " * 3
    assert_reset(idle)
    assert [receive_bytes(peer) for peer in waiting] == [b""] * 3


@with_and_without_lines
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_stop_signal_flushes_received_data_and_resets_open_peer(env, line_options, stop_signal):
    process = env.start_server("listen", "-k", "--drain", TIMEOUT_SECONDS, *line_options)
    peer = env.connect(process.port)
    sent = send_until_blocked(peer, LINES)
    process.send_signal(stop_signal)
    wait_until(lambda: env.start("connect", "-z", HOST, process.port).wait() == 1, "the port to close")
    assert_same(process.expect_exit(), sent[: sent.rindex(b"\n") + 1] if line_options else sent)
    assert_reset(peer)


@with_and_without_lines
def test_half_closed_peer_is_closed_normally_during_drain(env, line_options):
    process = env.start_server("listen", "-k", "--drain", TIMEOUT_SECONDS, *line_options)
    peer = env.connect(process.port)
    sent = send_until_blocked(peer, LINES)
    send_eof(peer)
    process.terminate()
    assert process.expect_exit().startswith(sent)
    assert receive_bytes(peer) == b""


@with_and_without_lines
def test_drain_timeout_with_unwritten_data_exits_with_status_4(env, line_options):
    process = env.start_server("listen", "-k", "--drain", "100ms", *line_options)
    send_until_blocked(peer := env.connect(process.port), LINES)
    process.terminate()
    assert process.wait(TIMEOUT_SECONDS) == 4
    assert "cannot write stdout" in get_error_lines(process)[-1]
    assert_reset(peer)


def test_signal_concurrent_with_stdin_eof_resets_peer(env):
    process, peer = start_half_closed_download(env)
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    process.terminate()
    process.stdin.close()
    process.send_signal(signal.SIGCONT)
    assert_reset(peer)
    assert process.wait(TIMEOUT_SECONDS) == 0
