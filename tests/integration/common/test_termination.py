"""Stream termination: stdin EOF, peer EOF, resets, signals and I/O errors."""
import os
import signal
import socket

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
    for_connect_and_listen,
    get_error_lines,
    is_idle_for,
    is_running_after,
    open_terminal,
    send_eof,
    send_with_eof,
    wait_until_acknowledged,
    wait_until_cpu_idle,
    write_stdin,
)

DATA = make_random_bytes(12 * MIB)


def test_stdin_eof_half_closes_and_waits_for_reply(env, start_session):
    process, peer = start_session(stdin=env.open_input(DATA))
    assert_same(receive_bytes(peer), DATA)
    assert is_running_after(process, 0.1)
    run_in_thread(send_with_eof, peer, DATA)
    assert_same(process.expect_exit(), DATA)
    assert not get_error_lines(process)


def test_no_shutdown_skips_half_close(env, start_session):
    process, peer = start_session("--no-shutdown", stdin=env.open_input(b"req"))
    assert receive_bytes(peer, 3) == b"req" and is_idle_for(peer)
    send_with_eof(peer, b"answer")
    assert process.expect_exit() == b"answer"
    assert receive_bytes(peer) == b""


@pytest.mark.parametrize("first_line, expects_hint", [(b"GET / HTTP/1.1\r\n\r\n", True), (b"GET me a coffee\n", False)])
@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 200 OK\r\n"])
def test_unanswered_http_request_suggests_no_shutdown(env, first_line, expects_hint, reply):
    process, peer = env.start_client("connect", stdin=PIPE)
    write_stdin(process, first_line[:5])
    assert receive_bytes(peer, 5) == first_line[:5]
    write_stdin(process, first_line[5:])
    process.stdin.close()
    assert receive_bytes(peer) == first_line[5:]
    send_with_eof(peer, reply)
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert ("--no-shutdown" in process.read_stderr()) == (expects_hint and not reply)


@for_connect_and_listen
@pytest.mark.parametrize("kind", ["-d", "null", "closed", "write-only"])
def test_no_half_close_without_stdin(env, start_session, kind):
    unread = env.open_file(env.write_file("in", b"not to be sent"), "ab" if kind == "write-only" else "rb")
    options = {"null": {}, "closed": {"preexec_fn": lambda: os.close(0)}}.get(kind, {"stdin": unread})
    process, peer = start_session(*["-d"] * (kind == "-d"), **options)
    assert is_idle_for(peer, 0.2)
    send_with_eof(peer, b"news")
    assert process.expect_exit() == b"news" and receive_bytes(peer) == b""
    assert not get_error_lines(process)


@pytest.mark.parametrize("kind", ["-N", "-dN", "empty file", "empty pipe"])
def test_empty_input_half_closes_immediately(env, start_session, kind):
    options = {"empty file": {"stdin": env.open_input(b"")}, "empty pipe": {"stdin": PIPE}}.get(kind, {})
    process, peer = start_session(*[kind] * (not options), **options)
    output = run_in_thread(process.expect_exit)
    assert receive_bytes(peer) == b""
    send_with_eof(peer, b"late")
    assert output.result() == b"late"


def test_peer_eof_closes_stdout_and_sending_continues(start_session):
    process, peer = start_session(stdin=PIPE)
    send_with_eof(peer, b"all from me")
    assert process.stdout.read() == b"all from me"
    received = run_in_thread(receive_bytes, peer)
    write_stdin(process, DATA)
    process.stdin.close()
    assert_same(received.result(), DATA)
    assert process.wait(TIMEOUT_SECONDS) == 0


def test_peer_eof_exits_when_stdin_is_terminal(env, start_session):
    master, terminal = open_terminal(env)
    process, peer = start_session(stdin=terminal)
    master.write(b"typed\n")
    assert receive_bytes(peer, 6) == b"typed\n"
    send_with_eof(peer, b"bye")
    assert process.expect_exit() == b"bye" and receive_bytes(peer) == b""


def test_status_0_requires_acknowledgement(env, start_session):
    process, peer = start_session(stdin=env.open_input(DATA[:MIB]))
    send_eof(peer)
    assert is_running_after(process) and wait_until_cpu_idle(process)
    peer.close()
    process.expect_exit(3)


@pytest.mark.parametrize("is_sending", [False, True])
def test_reset_flushes_stdout_and_exits_with_status_3(env, start_session, is_sending):
    process, peer = start_session(stdin=env.open_file("/dev/zero" if is_sending else "/dev/null"))
    peer.sendall(b"!")
    assert os.read(process.stdout.fileno(), 1) == b"!"
    process.send_signal(signal.SIGSTOP)
    peer.sendall(DATA[:30_000])
    wait_until_acknowledged(peer)
    reset_connection(peer)
    process.send_signal(signal.SIGCONT)
    assert_same(process.expect_exit(3), DATA[:30_000])
    assert len(get_error_lines(process)) == 1 and "loopcat: " in get_error_lines(process)[0]


def test_reset_with_blocked_stdout_loses_no_data_and_does_not_spin(start_session):
    process, peer = start_session()
    peer.sendall(DATA[:150_000])
    wait_until_acknowledged(peer)
    reset_connection(peer)
    assert wait_until_cpu_idle(process)
    assert_same(process.expect_exit(3), DATA[:150_000])


def test_reset_before_connect_completion_exits_with_status_3(env):
    listener = env.create_listener(backlog=0)
    port = listener.getsockname()[1]
    env.connect(port)  # Fills the backlog, so the next client must retransmit its SYN.
    process = env.start("connect", HOST, port)
    wait_until(lambda: f"0100007F:{port:04X} 02" in open("/proc/net/tcp").read(), "the SYN_SENT state")
    process.send_signal(signal.SIGSTOP)
    env.accept(listener)
    peer = env.accept(listener)
    peer.sendall(b"421 too busy\n")
    wait_until_acknowledged(peer)
    reset_connection(peer)
    process.send_signal(signal.SIGCONT)
    assert process.expect_exit(3) == b"421 too busy\n"


def test_write_to_closed_peer_exits_with_status_3(start_session):
    process, peer = start_session(stdin=PIPE)
    peer.close()
    assert process.stdout.read() == b""
    write_stdin(process, b"too late")
    process.stdin.close()
    assert process.wait(TIMEOUT_SECONDS) == 3


@for_connect_and_listen
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "SIGALRM"])
def test_signal_resets_peer(start_session, name):
    process, peer = start_session(stdin=PIPE)
    write_stdin(process, b"half")
    assert receive_bytes(peer, 4) == b"half"
    process.send_signal(signal.Signals[name])
    assert_reset(peer)
    assert process.wait(TIMEOUT_SECONDS) == -signal.Signals[name]


def test_stdin_read_error_resets_and_exits_with_status_4(env, start_session):
    source = env.connect((listener := env.create_listener()).getsockname()[1])
    source_peer = env.accept(listener)
    process, peer = start_session(stdin=source)
    source_peer.sendall(b"half")
    assert receive_bytes(peer, 4) == b"half"
    reset_connection(source_peer)
    assert_reset(peer)
    process.expect_exit(4)
    assert "stdin" in get_error_lines(process)[0]


@pytest.mark.parametrize("peer_half_closes", [False, True])
def test_stdout_write_error_resets_and_exits_with_status_4(env, start_session, peer_half_closes):
    process, peer = start_session(stdout=env.open_file("/dev/full", "wb"))
    # MSG_MORE puts the data and the FIN in one segment, so that the reset cannot arrive between them.
    peer.sendall(b"data", socket.MSG_MORE if peer_half_closes else 0)
    if peer_half_closes:
        send_eof(peer)
    assert_reset(peer)
    process.expect_exit(4)
    assert get_error_lines(process) == ["loopcat: cannot write stdout: No space left on device"]


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_closed_stdout_without_pending_data_exits_with_status_0(env, start_session, kind):
    test_side, child_side = (env.enter_context(sock) for sock in socket.socketpair())
    process, peer = start_session(stdout=PIPE if kind == "pipe" else child_side)
    reader = process.stdout or test_side
    peer.sendall(b"one")
    assert os.read(reader.fileno(), 3) == b"one"
    reader.close()
    assert process.wait(TIMEOUT_SECONDS) == 0 and receive_bytes(peer) == b""


def test_closed_stdout_does_not_truncate_sending(env, start_session):
    process, peer = start_session(stdin=env.open_input(DATA))
    process.stdout.close()
    assert_same(receive_bytes(peer), DATA)
    assert process.wait(TIMEOUT_SECONDS) == 0


def test_data_for_closed_stdout_raises_sigpipe_and_resets(start_session):
    process, peer = start_session(stdin=PIPE)
    process.stdout.close()
    peer.sendall(b"unwanted")
    assert_reset(peer)
    assert process.wait(TIMEOUT_SECONDS) == -signal.SIGPIPE and not get_error_lines(process)


def test_second_client_is_refused_without_keep_open(env):
    process = env.start_server("listen", "-v")
    first = env.connect(process.port)
    process.wait_for_stderr("Connection received")
    assert "refused" in env.expect_error("connect", HOST, process.port, stdin=b"second", status=1)
    send_with_eof(first, b"first")
    assert process.expect_exit() == b"first"


def start_without_siocoutq(env, *arguments, data):
    listener = env.create_listener()
    address = HOST, listener.getsockname()[1]
    stdin = env.open_input(data)
    return env.start_with_fault("ioctl:error=ENOTTY", "connect", *arguments, *address, stdin=stdin), env.accept(
        listener
    )


def test_without_siocoutq_success_requires_peer_eof(env):
    process, peer = start_without_siocoutq(env, "-q0", "--no-shutdown", data=b"request")
    assert receive_bytes(peer) == b"request" and is_running_after(process)
    send_with_eof(peer, b"reply")
    assert process.expect_exit() == b"reply"


@pytest.mark.parametrize("peer_half_closes", [False, True])
def test_without_siocoutq_unread_data_exits_with_status_3(env, peer_half_closes):
    process, peer = start_without_siocoutq(env, "-q0", data=DATA[:MIB])
    if peer_half_closes:
        send_eof(peer)
    assert is_running_after(process, 0.5)
    peer.close()
    process.expect_exit(3)


def test_reset_is_detected_after_nc_receive_limit(env):
    process, peer = env.start_client("nc", "-W1", stdin=env.open_file("/dev/zero"))
    peer.sendall(b"x")
    assert process.stdout.read() == b"x"
    reset_connection(peer)
    assert process.wait(TIMEOUT_SECONDS) == 3
