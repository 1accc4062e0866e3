"""The chat client on a real pseudo-terminal."""
import os
import re
import signal
from pathlib import Path

import pytest
from chat_helpers import ChatMember, TmuxTerminal
from harness import HOST, receive_bytes, reset_connection, wait_until

TIMESTAMP_PATTERN = r"^\d\d:\d\d "


class ChatFixture:
    """A chat server with two members: ada, the client in a terminal, and bob, a plain socket."""

    def __init__(self, env, variable_assignments=""):
        self.room = env.start_server("chat", "-l")
        self.bob = ChatMember(env, self.room.port, "bob")
        self.terminal = TmuxTerminal(env)
        self.modes = self.terminal.get_modes()
        self.terminal.run_command(
            f"ulimit -c 0; {variable_assignments} $LOOPCAT chat --nick ada {HOST} {self.room.port}"
        )
        self.terminal.wait_for_screen(r"2 here: ada bob\n>\Z")
        shell_pid = self.terminal.run_tmux("display-message", "-p", "#{pane_pid}").strip()
        self.pid = int(Path(f"/proc/{shell_pid}/task/{shell_pid}/children").read_text())

    def assert_exited(self, status):
        self.terminal.wait_for_screen(r"\$\Z")
        self.terminal.run_command("echo status $?")
        self.terminal.wait_for_screen(f"^status {status}$")
        assert self.terminal.get_modes() == self.modes


@pytest.fixture
def chat(env):
    return ChatFixture(env)


def test_messages_are_printed_above_input_line(chat):
    chat.terminal.send_keys("world", "C-a", "hello ")
    chat.terminal.wait_for_screen(r"^> hello world\Z")
    chat.bob.send("interruption\n")
    chat.terminal.wait_for_screen(rf"ada bob\n{TIMESTAMP_PATTERN}<bob> interruption\n> hello world\Z")
    chat.terminal.send_keys("big ", "Enter")
    assert chat.bob.read_message() == "<ada> hello big world"
    chat.terminal.wait_for_screen(rf"interruption\n{TIMESTAMP_PATTERN}<ada> hello big world\n>\Z")
    chat.terminal.send_keys("Up", "!", "Enter", "C-r", "big", "C-r")
    assert chat.bob.read_message() == "<ada> hello big world!"
    chat.terminal.wait_for_screen("i-search.*big")
    chat.bob.send("again\n")
    chat.terminal.wait_for_screen(r"again\n.*i-search.*big.*world\Z")
    chat.terminal.send_keys("Enter")
    assert chat.bob.read_message() == "<ada> hello big world"


def test_wide_input_line_is_redrawn_after_message_and_resize(chat):
    text = "世界" * 35
    chat.terminal.send_keys(text)
    chat.terminal.wait_for_screen(r"^> [世界]{29}\n[世界]{30}\n[世界]{11}\Z")
    chat.bob.send("one\n")
    chat.terminal.wait_for_screen(rf"ada bob\n{TIMESTAMP_PATTERN}<bob> one\n> [世界]{{29}}\n[世界]{{30}}\n[世界]{{11}}\Z")
    chat.terminal.run_tmux("resize-window", "-x", 50)
    chat.terminal.wait_for_screen(r"^> [世界]{24}\n[世界]{25}\n[世界]{21}\Z")
    chat.bob.send("two\n")
    chat.terminal.wait_for_screen(rf"one\n{TIMESTAMP_PATTERN}<bob> two\n> [世界]{{24}}\n[世界]{{25}}\n[世界]{{21}}\Z")
    chat.terminal.send_keys("BSpace", "Enter")
    assert chat.bob.read_message() == "<ada> " + text[:-1]


def test_tab_completes_commands_and_current_nicks(chat):
    chat.terminal.send_keys("/m", "Tab", "B", "Tab", "psst", "Enter")
    assert chat.bob.read_message() == "[ada] psst"
    chat.bob.send("/nick Barbara\n")
    chat.terminal.wait_for_screen("known as Barbara")
    chat.terminal.send_keys("hi b", "Tab", "tmu", "Tab", "Enter")
    assert chat.bob.read_message() == "<ada> hi Barbara tmu"


def test_pasted_block_is_sent_by_line_with_tabs(chat):
    lines = [f"{n}\tb\té" for n in range(2000)]
    chat.terminal.paste_text("\n".join(lines) + "\nunfinished")
    assert [chat.bob.read_message() for _ in lines] == ["<ada> " + line for line in lines]
    chat.terminal.wait_for_screen(r"^> unfinished\Z")
    chat.terminal.send_keys("C-a", "not ", "Enter")
    assert chat.bob.read_message() == "<ada> not unfinished"


def test_inputrc_is_loaded(env):
    env.write_file(".inputrc", b'set editing-mode vi\n$if loopcat\n"\\C-o": "macro"\n$endif\n')
    chat = ChatFixture(env)
    chat.terminal.send_keys("C-o", "Escape", "0", "x", "Enter", "more", "Enter")
    assert [chat.bob.read_message(), chat.bob.read_message()] == ["<ada> acro", "<ada> more"]


@pytest.mark.parametrize("in_background_first", [False, True])
def test_suspend_restores_terminal_and_fg_resumes_editing(chat, in_background_first):
    chat.terminal.send_keys("half")
    chat.terminal.wait_for_screen("> half")
    chat.terminal.send_keys("C-z")
    chat.terminal.wait_for_screen(r"Stopped(.*\n)+\$\Z")
    assert chat.terminal.get_modes() == chat.modes
    if in_background_first:
        chat.terminal.run_command("bg")
        chat.bob.send("in background\n")
        chat.terminal.wait_for_screen("<bob> in background")
        assert chat.terminal.get_modes() == chat.modes
    chat.terminal.run_command("fg")
    chat.terminal.wait_for_screen(r"^> half\Z")
    chat.terminal.send_keys("C-a", "other ", "Enter")
    assert chat.bob.read_message() == "<ada> other half"


@pytest.mark.parametrize("keys, status", [(["C-d"], 0), (["/quit", "Enter"], 0), (["typed", "C-c"], 130)])
def test_exit_by_keys_restores_terminal(chat, keys, status):
    chat.terminal.send_keys(*keys)
    chat.bob.wait_for_notice("ada left")
    chat.assert_exited(status)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU])
def test_signal_restores_terminal(chat, signal_number):
    os.kill(chat.pid, signal_number)
    chat.assert_exited(128 + signal_number)


@pytest.mark.parametrize("signal_number, status", [(signal.SIGTERM, 0), (signal.SIGKILL, 3)])
def test_server_exit_restores_terminal(chat, signal_number, status):
    chat.room.send_signal(signal_number)
    chat.assert_exited(status)


@pytest.mark.parametrize("variable_assignments, colored", [("", True), ("NO_COLOR=1", False), ("TERM=dumb", False)])
def test_nick_colors_follow_environment(env, variable_assignments, colored):
    chat = ChatFixture(env, variable_assignments)
    chat.bob.send("hi\n")
    chat.terminal.wait_for_screen("<bob> hi")
    assert bool(re.search(r"<(\x1b\[[\d;]+m)+bob", chat.terminal.capture_screen("-e"))) == colored


def test_server_output_is_sanitized(env):
    listener, terminal = env.create_listener(), TmuxTerminal(env)
    terminal.run_command(f"$LOOPCAT chat --nick ada {HOST} {listener.getsockname()[1]}")
    server = env.accept(listener)
    assert receive_bytes(server, 15) == b"/nick ada\n/who\n"
    server.sendall(b"first\n<eve> \x1b[2J\xc2\x9b\rb\n* e\x1b[2J joined\n" + b"x" * 100_000 + b"\nlast\r\n")
    terminal.wait_for_screen("first\n.*<eve> \ufffd\\[2J\ufffd\ufffdb\n.*joined\n.*64 KiB.*\n?.*\n.* last\n>")
    terminal.send_keys("e", "Tab", "Enter")
    assert receive_bytes(server, 2) == b"e\n"
    reset_connection(server)
    wait_until(lambda: "failed" in terminal.capture_screen())
