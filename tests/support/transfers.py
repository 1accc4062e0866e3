"""Helpers for tests of send and receive: starting both commands, and checking their output and results."""
import re
import subprocess
from collections import namedtuple

from harness import HOST, MIB, PIPE, SANITIZED, TIMEOUT_SECONDS, assert_same, make_random_bytes, wait_until
from streams import get_error_lines, open_fifo, write_stdin

KEY = "0123456789abcdef" * 2
OTHER_KEY = "f" * 32
# The odd size is not a multiple of any chunk size or checkpoint interval.
DATA = make_random_bytes(MIB + 13)
FIRST_PART, SECOND_PART = DATA[:300_001], DATA[300_001:]
# For a test in which --retry expires. The sender's first connect must succeed within it.
RETRY_SECONDS = 9 if SANITIZED else 3
# Longer than the 10 s after which a silent connection is reset.
BEYOND_SILENCE_TIMEOUT_SECONDS = 12

Summary = namedtuple("Summary", "byte_count reconnect_count checksum")


def add_default_retry(arguments):
    """Adds a --retry that outlasts the test, so that its expiry cannot pass for an exit that must be immediate."""
    return arguments if "--retry" in arguments else ("--retry", "1h", *arguments)


def start_receiver(env, *arguments, port=0, **options):
    return env.start("receive", *add_default_retry(arguments), HOST, port, **options).wait_until_listening()


def start_sender(env, port, *arguments, **options):
    """Starts send. `arguments` may include FILE."""
    return env.start("send", HOST, port, *add_default_retry(arguments), **options)


def start_pipe_sender(env, port, *arguments, output_name="out.part"):
    """Starts send with stdin on a pipe that stays open, and waits until FIRST_PART is in the file `output_name`."""
    sender = start_sender(env, port, *arguments, stdin=PIPE)
    write_stdin(sender, FIRST_PART)
    wait_for_size(env, output_name, len(FIRST_PART))
    return sender


def finish_pipe_transfer(env, sender, receiver):
    sender.expect_exit(stdin=SECOND_PART)
    receiver.expect_exit()
    assert_committed(env, DATA)


def send_file(env, receiver, *arguments, data=DATA, port=None):
    """Sends a file that contains `data`, expects status 0 from both sides, and returns the sender."""
    sender = start_sender(env, port or receiver.port, *arguments, env.write_file("source", data))
    sender.expect_exit()
    receiver.expect_exit()
    return sender


def get_size(env, name):
    """Returns the size of the file `name`, or -1 if it does not exist."""
    try:
        return (env.directory / name).stat().st_size
    except FileNotFoundError:
        return -1


def wait_for_size(env, name, min_size):
    wait_until(lambda: get_size(env, name) >= min_size, f"{name} to have {min_size} bytes")


def read_file(env, name):
    return (env.directory / name).read_bytes()


def read_pid_file(env, name):
    wait_for_size(env, name, 1)
    return int(read_file(env, name))


def assert_committed(env, data):
    assert_same(read_file(env, "out"), data)
    assert not (env.directory / "out.part").exists()


def assert_not_committed(env, data=DATA):
    """Asserts that out does not exist, and that out.part is a prefix of `data`. Returns the size of out.part."""
    assert not (env.directory / "out").exists()
    part = read_file(env, "out.part")
    assert_same(part, data[: len(part)])
    return len(part)


def expect_failure(process, status, pattern=""):
    """Waits for `status` without closing stdin. Returns the only error line, which must match `pattern`."""
    assert process.wait(TIMEOUT_SECONDS) == status, process.read_stderr()
    # The shell of an --exec command reports a child that was stopped before it.
    lines = [line for line in get_error_lines(process) if line not in ("Terminated", "Killed")]
    assert len(lines) == 1 and lines[0].startswith("loopcat: ") and re.search(pattern, lines[0]), lines
    return lines[0]


def parse_summary(text):
    match = re.search(r"(?:Sent|Received) ([\d,]+) bytes?\b.*B/s, ([\d,]+) reconnects?, .*\b([0-9a-f]{32})\s*\Z", text)
    assert match, f"the last line is not a summary: {text!r}"
    return Summary(int(match[1].replace(",", "")), int(match[2].replace(",", "")), match[3])


def compute_checksum(data):
    return subprocess.run(["xxh128sum"], input=data, stdout=PIPE, check=True).stdout.split()[0].decode()


def get_memory_limit_kib(buffer_bytes):
    return (2 * buffer_bytes + 32 * MIB) // 1024


class CommandBarrier:
    """Blocks a shell command at `wait_command` until the test calls release()."""

    def __init__(self, env):
        _, self._writer = open_fifo(env, "barrier")
        self.wait_command = "read line < barrier"

    def release(self):
        self._writer.write(b"\n")
