"""Chat members on plain sockets, and a tmux terminal for interactive clients."""
import contextlib
import re
import subprocess
from typing import Any

from harness import TestEnvironment, wait_until


class ChatMember:
    """A connection that has read the greeting, and has set `nick` if one is given."""

    def __init__(self, env: TestEnvironment, port: int, nick: str = "") -> None:
        self.socket = env.connect(port)
        self.reader = env.enter_context(self.socket.makefile("rb"))
        self.greeting = self.read_line()
        if nick:
            self.send(f"/nick {nick}\n")
            self.wait_for_notice(f"is now known as {nick}")

    def send(self, data: str | bytes) -> None:
        self.socket.sendall(data.encode() if isinstance(data, str) else data)

    def read_line(self) -> str:
        line = self.reader.readline()
        assert line.endswith(b"\n"), f"unexpected EOF after {line!r}"
        return line[:-1].decode()

    def read_message(self) -> str:
        """Returns the next line that is not a server notice."""
        while (line := self.read_line()).startswith("* "):
            pass
        return line

    def wait_for_notice(self, text: str) -> str:
        """Returns the next notice that contains `text`. Fails if a message precedes it."""
        while text not in (line := self.read_line()):
            assert line.startswith("* "), line
        assert line.startswith("* "), line
        return line

    def read_messages_until_eof(self) -> list[str]:
        return [line for line in self.reader.read().decode().split("\n")[:-1] if not line.startswith("* ")]


class TmuxTerminal:
    """An interactive bash in a tmux window, which provides a real pseudo-terminal and screen capture."""

    def __init__(self, env: TestEnvironment, columns: int = 60) -> None:
        self.env = env
        shell = "PS1='$ ' bash --norc --noediting"
        self.run_tmux("new-session", "-d", "-x", columns, "-y", 20, shell)
        env.callback(self.close)
        self.wait_for_screen(r"^\$$")

    def run_tmux(self, *arguments: Any) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.env.directory / "tmux", *arguments]
        options: dict[str, Any] = {"env": self.env.variables, "cwd": self.env.directory, "text": True}
        return subprocess.check_output(list(map(str, command)), **options)

    def close(self) -> None:
        with contextlib.suppress(subprocess.CalledProcessError):
            self.run_tmux("kill-server")

    def run_command(self, line: str) -> None:
        self.send_keys(line, "Enter")

    def send_keys(self, *keys: str) -> None:
        self.run_tmux("send-keys", *keys)

    def paste_text(self, text: str) -> None:
        self.run_tmux("load-buffer", self.env.write_file("pasted", text.encode()))
        self.run_tmux("paste-buffer", "-p")

    def capture_screen(self, *options: str) -> str:
        return self.run_tmux("capture-pane", "-p", *options).rstrip()

    def wait_for_screen(self, pattern: str) -> None:
        try:
            wait_until(lambda: re.search(pattern, self.capture_screen(), re.MULTILINE))
        except AssertionError:
            raise AssertionError(f"no {pattern!r} on the screen:\n{self.capture_screen()}") from None

    def get_modes(self) -> str:
        device = self.run_tmux("display-message", "-p", "#{pane_tty}").strip()
        return subprocess.check_output(["stty", "-g", "-F", device], text=True)
