"""connect --edit and listen --edit on a real pseudo-terminal."""
import errno
import os
import pty
import re
import socket

import pytest
from chat_helpers import TmuxTerminal
from harness import HOST, assert_same, make_random_bytes, receive_bytes, receive_line, run_in_thread, wait_until


def connect_in_terminal(env, redirection=""):
    listener, terminal = env.create_listener(), TmuxTerminal(env)
    modes = terminal.get_modes()
    terminal.run_command(f"$LOOPCAT connect --edit {HOST} {listener.getsockname()[1]} {redirection}; echo status $?")
    peer = env.accept(listener)
    wait_until(lambda: terminal.get_modes() != modes)
    return terminal, peer, modes


def test_peer_prompt_precedes_input_line(env):
    terminal, peer, modes = connect_in_terminal(env)
    peer.sendall(b"hello\r\n\x1b[1mdb\xc3")
    terminal.wait_for_screen(r"^hello\ndb")
    peer.sendall(b"\xa9\x1b[0m> ")
    terminal.send_keys("b", "Tab", "c", "C-a", "a")
    terminal.wait_for_screen(r"^hello\ndbé> ab +c\Z")
    peer.sendall(b"note\nnext> ")
    terminal.wait_for_screen(r"^hello\ndbé> note\nnext> ab +c\Z")
    terminal.send_keys("Enter", "Enter", "Up", "Enter")
    assert receive_bytes(peer, 11) == b"ab\tc\n\nab\tc\n"
    peer.sendall(b"bye")
    peer.close()
    terminal.wait_for_screen(r"^next> ab +c\n\nab +c\nbyestatus 0$")
    assert terminal.get_modes() == modes


def test_partial_output_longer_than_row_is_not_erased(env):
    terminal, peer, _ = connect_in_terminal(env)
    terminal.send_keys("typed")
    terminal.wait_for_screen(r"^typed\Z")
    for count in range(1, 6):
        peer.sendall(b"0123456789" * 3)
        wait_until(
            lambda: re.search(rf"[^\d](0123456789){{{3 * count}}}typed\Z", terminal.capture_screen().replace("\n", ""))
        )


def test_ctrl_d_half_closes_and_reply_is_printed(env):
    terminal, peer, modes = connect_in_terminal(env)
    terminal.send_keys("question", "Enter", "C-d")
    assert receive_bytes(peer) == b"question\n"
    assert terminal.get_modes() == modes
    peer.sendall(b"answer\n")
    peer.close()
    terminal.wait_for_screen(r"^question\n+answer\nstatus 0$")


def test_redirected_stdout_contains_only_received_data(env):
    terminal, peer, _ = connect_in_terminal(env, ">out")
    terminal.send_keys("b", "C-a", "a", "Enter")
    assert receive_line(peer) == b"ab\n"
    peer.sendall(make_random_bytes(100_000))
    peer.close()
    terminal.wait_for_screen(r"^ab\nstatus 0$")
    assert_same((env.directory / "out").read_bytes(), make_random_bytes(100_000))


@pytest.mark.parametrize("line_ending", [b"\r", b"\n", b"\r\n"])
def test_listen_passes_data_unchanged_in_both_directions(env, line_ending):
    master, slave = pty.openpty()
    env.callback(os.close, master)
    process = env.start_server("listen", "--edit", stdin=slave, stdout=slave, variables={"TERM": "xterm"})
    os.close(slave)
    peer = env.connect(process.port)
    data = make_random_bytes(50_000).replace(b"\n", b"")
    run_in_thread(peer.sendall, data)
    output = b""
    while data not in output:
        output += os.read(master, 65536)

    def drain_terminal():
        while os.read(master, 65536):
            pass

    drain_future = run_in_thread(drain_terminal)
    line = "é\t".encode() * 30_000
    for chunk in [b"\x1b[2", b"00~", line, line_ending, b"end", line_ending, b"\x1b[20", b"1~\x04"]:
        while chunk:
            written = os.write(master, chunk)
            chunk = chunk[written:]
    assert_same(receive_bytes(peer), line + b"\nend\n")
    peer.shutdown(socket.SHUT_WR)
    process.expect_exit()
    # Waits for the thread, which would otherwise read the next test's terminal once `master` is reused.
    assert drain_future.exception().errno == errno.EIO
