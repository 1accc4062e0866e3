"""Progress, the summary line, and both commands in `loopcat stats`."""
import contextlib
import json
import re

import pytest
from fault_proxy import FaultProxy
from harness import HOST, PIPE, wait_until
from streams import is_idle_for, open_terminal, write_stdin
from transfers import (
    DATA,
    FIRST_PART,
    SECOND_PART,
    compute_checksum,
    finish_pipe_transfer,
    parse_summary,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
    wait_for_size,
)

# FIRST_PART is 293 KiB.
PROGRESS = r"293 KiB.*B/s"


class Terminal:
    """A pseudo-terminal for a process's stderr."""

    def __init__(self, env):
        self._master, self.slave = open_terminal(env)
        self._output = b""

    def read_text(self):
        while not is_idle_for(self._master, 0):
            self._output += self._master.read(4096)
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", self._output.decode(errors="replace"))

    def wait_for_text(self, pattern):
        return wait_until(lambda: re.search(pattern, self.read_text()), repr(pattern))


def start_on_terminals(env, *arguments):
    terminals, port = [Terminal(env), Terminal(env)], env.reserve_closed_port()
    receiver = env.start("receive", *arguments, "-o", "out", HOST, port, stderr=terminals[0].slave)
    sender = start_sender(env, port, *arguments, stdin=PIPE, stderr=terminals[1].slave)
    write_stdin(sender, FIRST_PART)
    wait_for_size(env, "out.part", len(FIRST_PART))
    return sender, receiver, terminals


def test_terminal_shows_progress_and_summary(env):
    sender, receiver, terminals = start_on_terminals(env)
    for terminal in terminals:
        terminal.wait_for_text(PROGRESS)
    finish_pipe_transfer(env, sender, receiver)
    for terminal in terminals:
        terminal.wait_for_text(r"checksum.*\n")
        assert parse_summary(terminal.read_text()) == (len(DATA), 0, compute_checksum(DATA))


def test_no_progress_shows_only_summary(env):
    sender, receiver, terminals = start_on_terminals(env, "--no-progress")
    assert is_idle_for(receiver.stdout, 1.5)
    finish_pipe_transfer(env, sender, receiver)
    for terminal in terminals:
        terminal.wait_for_text(r"checksum.*\n")
        assert terminal.read_text().count("B/s") == 1


def test_progress_of_file_has_percentage(env):
    terminal = Terminal(env)
    receiver = start_receiver(env, "-o", "out")
    source = env.write_file("source", DATA * 8)
    start_sender(env, receiver.port, "--limit-rate", "256k", "--compress", "never", source, stderr=terminal.slave)
    terminal.wait_for_text(r"\b[1-9]\d?%")


@pytest.mark.parametrize("size", [0, 1, len(DATA)])
def test_verbose_prints_summary_without_progress(env, size):
    receiver = start_receiver(env, "-v", "-o", "out")
    sender = send_file(env, receiver, "-v", data=DATA[:size])
    for process in sender, receiver:
        assert parse_summary(process.read_stderr()) == (size, 0, compute_checksum(DATA[:size]))
        assert not re.search(rb"[\r\x1b]", process.log.read_bytes())


def test_summary_counts_reconnects(env):
    receiver = start_receiver(env, "-v", "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "-v", "--streams", 1)
    proxy.disconnect()
    proxy.resume()
    finish_pipe_transfer(env, sender, receiver)
    for process in sender, receiver:
        assert parse_summary(process.read_stderr()) == (len(DATA), 1, compute_checksum(DATA))


def test_failed_transfer_has_no_summary(env):
    receiver = start_receiver(env, "-v", "--exec", "cat > out; false")
    sender = start_sender(env, receiver.port, "-v", stdin=PIPE)
    sender.expect_exit(3, SECOND_PART)
    receiver.expect_exit(4)
    assert "checksum" not in sender.read_stderr() + receiver.read_stderr()


def query_stats_with_connections(env, process):
    """Returns {} until the stats socket of `process` exists."""
    with contextlib.suppress(json.JSONDecodeError):
        return json.loads(env.start("stats", "--json", "--connections", process.pid).communicate()[0])
    return {}


def test_stats_lists_both_commands_and_their_streams(env):
    receiver = start_receiver(env, "-o", "out")
    sender = start_pipe_sender(env, receiver.port, "--streams", 3)
    for process, command, counter in (sender, "send", "bytes_out"), (receiver, "receive", "bytes_in"):
        wait_until(lambda: len(query_stats_with_connections(env, process).get("connections", [])) == 3, "3 streams")
        stats = query_stats_with_connections(env, process)
        assert (stats["command"], stats["connections_open"]) == (command, 3)
        assert stats[counter] >= len(FIRST_PART)
        assert sum(connection[counter] for connection in stats["connections"]) >= len(FIRST_PART)
    table = env.run("stats").decode()
    assert re.search(rf"send +pid {sender.pid}\b", table) and re.search(rf"receive +pid {receiver.pid}\b", table)
    finish_pipe_transfer(env, sender, receiver)
