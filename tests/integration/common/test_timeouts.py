"""Time-based termination: -q, -w, and an idle stdin or peer."""
import time

import pytest
from harness import HOST, MIB, PIPE, TIMEOUT_SECONDS, assert_same, make_random_bytes, receive_bytes, run_in_thread
from streams import (
    assert_reset,
    for_connect_and_listen,
    get_error_lines,
    is_idle_for,
    is_running_after,
    open_fifo,
    open_terminal,
    send_eof,
    send_until_blocked,
    send_with_eof,
    start_with_peer,
    write_stdin,
)

DATA = make_random_bytes(12 * MIB)
# Built in advance, because the allocation can outlast the timeout under test.
BUFFER_FILLING_DATA = DATA * 8


def repeat_slowly(action):
    """Calls `action` 30 times at 50 ms intervals: 1.5 s in total, with gaps far below a 1 s timeout."""
    for _ in range(30):
        action()
        time.sleep(0.05)


@for_connect_and_listen
@pytest.mark.parametrize("quit_after", ["0", "50ms"])
def test_quit_after_waits_for_acknowledgement(env, start_session, quit_after):
    process, peer = start_session("-q", quit_after, stdin=env.open_input(DATA[:MIB]))
    assert is_running_after(process)
    assert_same(receive_bytes(peer), DATA[:MIB])
    process.expect_exit()


def test_quit_after_restarts_on_received_data(env):
    process, peer = env.start_client("connect", "-q1", "--no-shutdown", stdin=env.open_input(b"request"))
    repeat_slowly(lambda: peer.sendall(b"."))
    assert process.expect_exit() == b"." * 30 and receive_bytes(peer) == b"request"


def test_quit_after_excludes_time_blocked_on_stdout(env):
    stdin, stdin_writer = open_fifo(env, "in")
    process, peer = env.start_client("connect", "-q0.5", stdin=stdin)
    sent = send_until_blocked(peer, BUFFER_FILLING_DATA)
    stdin_writer.close()
    assert is_running_after(process, 1)
    assert_same(process.expect_exit(), sent)


def test_idle_timeout_resets_and_exits_with_status_3(start_session):
    process, peer = start_session("-w", "0.5", stdin=PIPE)
    assert_reset(peer)
    assert process.wait(TIMEOUT_SECONDS) == 3
    assert len(get_error_lines(process)) == 1 and "-w" in get_error_lines(process)[0]


@for_connect_and_listen
def test_idle_timeout_expires_when_peer_stops_reading(env, start_session):
    process, peer = start_session("-w", "0.5", stdin=env.open_input(DATA))
    process.expect_exit(3)
    assert_reset(peer)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_slow_traffic_in_either_direction_prevents_idle_timeout(env, direction):
    process, peer = env.start_client("connect", "-w1", stdin=PIPE)
    repeat_slowly(lambda: peer.sendall(b".") if direction == "in" else write_stdin(process, b"."))
    send_eof(peer)
    assert process.expect_exit() + receive_bytes(peer) == b"." * 30


def test_idle_timeout_excludes_time_blocked_on_stdout(env):
    process, peer = env.start_client("connect", "-w", "0.5")
    run_in_thread(send_with_eof, peer, DATA)
    assert is_running_after(process, 1.2)
    assert_same(process.expect_exit(), DATA)


def test_zero_disables_timeout(env):
    process, peer = env.start_client("connect", "-w0")
    assert is_idle_for(peer)
    send_with_eof(peer, b"at last")
    assert process.expect_exit() == b"at last"


def test_timeout_applies_to_connect_and_accept(env):
    port = env.create_listener(backlog=0).getsockname()[1]
    env.connect(port)
    assert "timed out" in env.expect_error("connect", "-w", "100ms", HOST, port, status=1)
    assert "timed out" in env.expect_error("listen", "-w", "100ms", HOST, env.reserve_closed_port(), status=1)


def test_keepalive_is_enabled(env, start_session):
    process, peer = start_session(stdin=PIPE)
    write_stdin(process, b".")
    receive_bytes(peer, 1)
    socket_filter = f"src :{peer.getpeername()[1]} dst :{peer.getsockname()[1]}"
    command = f"until ss -Htno {socket_filter} | grep keepalive; do sleep 0.01; done"
    timer = env.spawn_shell(command).expect_exit().decode().split("keepalive,")[1].split(",")[0]
    assert timer == "1min" or 30 <= int(timer.removesuffix("sec")) <= 60


def test_idle_stdin_warns_once_and_stays_open(env):
    reader, writer = open_fifo(env, "stdin")
    cases = [
        (*start_with_peer(env, "connect", HOST, stdin=PIPE), b"data"),
        (*start_with_peer(env, "listen", HOST, stdin=PIPE), b""),
        (*start_with_peer(env, "listen", HOST, stdin=PIPE), b"data"),
        (*start_with_peer(env, "listen", HOST, stdin=PIPE, stdout=open_fifo(env, "stdout")[1]), b"data"),
        (*start_with_peer(env, "listen", HOST, stdin=reader), b"data"),
    ]
    for _, peer, data in cases:
        send_with_eof(peer, data)
    for process, peer, _ in cases:
        process.wait_for_stderr("loopcat: .* -d")
        with process.stdin or writer as stdin:
            stdin.write(b"late")
        assert receive_bytes(peer) == b"late"
        assert process.wait(TIMEOUT_SECONDS) == 0 and len(get_error_lines(process)) == 1


def test_nc_exits_at_peer_eof_when_stdin_is_idle(env):
    process = env.start_server("nc", "-l", stdin=PIPE)
    send_with_eof(peer := env.connect(process.port), b"data")
    assert process.wait(TIMEOUT_SECONDS) == 0 and receive_bytes(peer) == b""
    assert process.stdout.read() == b"data" and not get_error_lines(process)


@pytest.mark.parametrize("keep_open", [[], ["-k"]], ids=str)
def test_empty_stdin_does_not_hide_write_error_from_sender(env, keep_open):
    receiver = env.start_server(
        "listen", *keep_open, stdin=env.open_input(b""), stdout=env.open_file("/dev/full", "wb")
    )
    peer = env.connect(receiver.port)
    assert is_idle_for(peer)
    peer.sendall(b"backup")
    assert_reset(peer)
    receiver.expect_exit(4)


def test_half_close_stays_deferred_while_stdout_is_blocked(env):
    receiver = env.start_server("listen", stdin=env.open_input(b""))
    peer = env.connect(receiver.port)
    sent = send_until_blocked(peer, BUFFER_FILLING_DATA)
    assert is_idle_for(peer, 2.5)
    assert_same(receiver.stdout.read(len(sent)), sent)
    assert receive_bytes(peer) == b""
    send_with_eof(peer, b"late")
    assert receiver.expect_exit() == b"late"


def test_listen_with_quit_after_and_no_stdin_receives_until_eof(env):
    receiver = env.start_server("listen", "-q0")
    peer = env.connect(receiver.port)
    assert is_idle_for(peer)
    send_with_eof(peer, b"late")
    assert receiver.expect_exit() == b"late"


def test_connect_without_stdin_prints_hint_only_on_terminal(env):
    master, terminal = open_terminal(env)
    non_terminal_client, _ = env.start_client("connect")
    env.start_client("connect", stderr=terminal)
    line = master.readline()
    assert line.startswith(b"loopcat: ") and b"-N" in line and b"-z" in line
    assert is_idle_for(master) and not non_terminal_client.read_stderr()
