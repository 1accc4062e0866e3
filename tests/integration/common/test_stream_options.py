"""-C, -i, --hex-dump and --progress."""
import fcntl
import os
import re
import select
import struct
import termios
import time

import pytest
from harness import (
    HOST,
    MIB,
    PIPE,
    TIMEOUT_SECONDS,
    assert_same,
    make_random_bytes,
    receive_bytes,
    receive_line,
    reset_connection,
    run_in_thread,
)
from streams import (
    for_connect_and_listen,
    is_idle_for,
    is_running_after,
    open_terminal,
    send_eof,
    send_with_eof,
    write_stdin,
)


@for_connect_and_listen
def test_crlf_converts_only_outbound_bare_lf(start_session):
    process, peer = start_session("-C", stdin=PIPE)
    for chunk, expected in [(b"\na\nb\r\n\nc\r", b"\r\na\r\nb\r\n\r\nc\r"), (b"\n", b"\n"), (b"\nd", b"\r\nd")]:
        write_stdin(process, chunk)
        assert receive_bytes(peer, len(expected)) == expected
    send_with_eof(peer, b"x\ny\r\n")
    assert process.expect_exit() == b"x\ny\r\n"


def test_crlf_converts_large_file(env):
    data = make_random_bytes(5 * MIB)
    process, peer = env.start_client("connect", "-C", stdin=env.open_input(data))
    assert_same(receive_bytes(peer), re.sub(rb"(?<!\r)\n", b"\r\n", data))
    send_eof(peer)
    process.expect_exit()


@for_connect_and_listen
def test_line_interval_is_applied_and_is_not_idle_time(env, start_session):
    start_time = time.monotonic()
    process, peer = start_session("-i1.2", "-w1", stdin=env.open_input(b"one\nlast"))
    send_eof(peer)
    assert receive_bytes(peer) == b"one\nlast"
    assert time.monotonic() - start_time >= 1.2
    process.expect_exit()


def test_no_interval_before_first_or_after_last_line(env):
    assert env.run("connect", "-i1h", HOST, env.start_server("serve-echo").port, stdin=b"only\n") == b"only\n"


def test_remaining_paced_lines_go_to_next_peer(env):
    server = env.start_server("listen", "-k", "-i", "20ms", stdin=env.open_input(b"x\n" * 60 + b"last\n"))
    first = env.connect(server.port)
    receive_line(first)
    reset_connection(first)
    server.wait_for_stderr("failed")
    assert is_running_after(server, 1.5)
    assert receive_bytes(env.connect(server.port)).endswith(b"x\nlast\n")


def parse_hex_dump(text, direction):
    data = bytearray()
    for offset, cells in re.findall(rf"(?m)^{direction} ([0-9a-f]{{8}})  (.{{49}}) \|", text):
        assert int(offset, 16) == len(data)
        data += bytes.fromhex(cells)
    return data


@for_connect_and_listen
def test_hex_dump_contains_both_directions(env, start_session):
    sent, received = make_random_bytes(300_001, 1), make_random_bytes(200_003, 2)
    process, peer = start_session("--hex-dump", "dump", stdin=env.open_input(sent))
    run_in_thread(send_with_eof, peer, received)
    receive_future = run_in_thread(receive_bytes, peer)
    assert_same(process.expect_exit(), received)
    assert_same(receive_future.result(), sent)
    text = (env.directory / "dump").read_text("ascii")
    assert_same(parse_hex_dump(text, ">"), sent)
    assert_same(parse_hex_dump(text, "<"), received)


def test_hex_dump_on_stderr_shows_time_peer_and_escaped_text(env):
    process, peer = env.start_client("connect", "--hex-dump", "-")
    send_with_eof(peer, b"\x1b[2Jhi\n")
    assert process.expect_exit() == b"\x1b[2Jhi\n"
    heading, row = process.read_stderr().splitlines()
    assert re.fullmatch(
        rf"< [\d-]{{10}} [\d:]{{8}}\.\d{{6}} received 7 bytes from {HOST} {peer.getsockname()[1]}", heading
    )
    assert row == "< 00000000  " + "1b 5b 32 4a 68 69 0a".ljust(50) + "|.[2Jhi.|"


def test_hex_dump_open_and_write_errors_are_reported(env):
    port = env.start_server("serve-echo").port
    assert "no/dump" in env.expect_error("connect", "--hex-dump", "no/dump", HOST, port, status=1)
    assert "No space" in env.expect_error("connect", "--hex-dump", "/dev/full", HOST, port, stdin=b"x", status=4)


@pytest.mark.parametrize("stream, mode", [("stdin", "rb"), ("stdout", "ab")])
def test_hex_dump_does_not_overwrite_stdin_or_stdout_file(env, stream, mode):
    path = env.write_file("data", b"original")
    env.start(
        "connect", "--hex-dump", "data", HOST, env.reserve_closed_port(), **{stream: env.open_file(path, mode)}
    ).expect_exit(2)
    assert path.read_bytes() == b"original"


class StderrTerminal:
    """A pseudo-terminal for stderr. `text` accumulates the output read so far."""

    def __init__(self, env, columns=80):
        self.master, self.slave = open_terminal(env)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        self.text = ""

    def wait_for_text(self, pattern):
        while not (match := re.search(pattern, self.text)):
            assert select.select([self.master], [], [], TIMEOUT_SECONDS)[0], f"no {pattern!r} in {self.text!r}"
            self.text += os.read(self.master.fileno(), 4096).decode()
        return match


def open_large_file(env):
    """Opens a sparse 64 MiB file, which exceeds the send and receive buffers combined."""
    with open(env.directory / "in", "wb") as file:
        file.truncate(64 * MIB)
    return env.open_file("in")


def test_sending_file_shows_progress_bar_by_default(env):
    terminal = StderrTerminal(env)
    process, peer = env.start_client("connect", stdin=open_large_file(env), stderr=terminal.slave)
    receive_bytes(peer, 32 * MIB)
    terminal.wait_for_text(r"\[#+-+\]  \d\d%  \S+ MiB sent  \S+ \S+/s  .* left\r")
    assert "\n" not in terminal.text
    receive_bytes(peer)
    send_eof(peer)
    assert process.expect_exit() == b""
    terminal.wait_for_text(r"\r\[#+\] 100%  64.0 MiB sent  \S+ \S+/s  in .*\n$")


def test_receive_progress_fits_terminal_and_precedes_error(env):
    terminal = StderrTerminal(env, columns=20)
    process, peer = env.start_client("connect", stdout=env.open_file("out", "wb"), stderr=terminal.slave)
    peer.sendall(bytes(2048))
    terminal.wait_for_text(r"2.0 KiB received.*\r")
    assert max(map(len, terminal.text.split("\r"))) < 20
    reset_connection(peer)
    process.expect_exit(3)
    terminal.wait_for_text(r"\nloopcat: the connection .* failed.*\n$")


def test_progress_is_default_only_for_file_transfer_on_terminal(env):
    terminal = StderrTerminal(env)
    sessions = [
        env.start_client("connect", stdin=open_large_file(env)),
        env.start_client("connect", "--no-progress", stdin=env.open_file("in"), stderr=terminal.slave),
        env.start_client("connect", stdin=PIPE, stderr=terminal.slave),
    ]
    assert is_idle_for(terminal.master, 1.5)
    assert sessions[0][0].read_stderr() == ""


def test_progress_option_prints_plain_lines_without_terminal(env):
    process = env.start("connect", "--progress", HOST, env.start_server("serve-echo").port, stdin=PIPE)
    assert_same(process.expect_exit(stdin=bytes(MIB)), bytes(MIB))
    assert re.fullmatch(rb"([ -~]+\n)*1.0 MiB sent  1.0 MiB received  [ -~]+\n", process.log.read_bytes())
