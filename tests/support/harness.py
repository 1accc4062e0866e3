"""Starts the real binary and test peers on loopback, and cleans them up after each test."""
import contextlib
import json
import os
import random
import re
import resource
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import Future
from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).resolve().parents[2]
LOOPCAT = os.path.abspath(os.environ["LOOPCAT"])
# Sanitizers change how much memory and how many descriptors a process uses.
SANITIZED = bool(os.environ.get("LOOPCAT_SANITIZE"))
HOST = "127.0.0.1"
MIB = 1 << 20
# Detects a hang, and must not assert a speed: the sanitizer builds are instrumented and barely optimized.
TIMEOUT_SECONDS = 120 if SANITIZED else 30
PIPE = subprocess.PIPE


def make_random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


def wait_until(condition, description="the condition"):
    """Polls `condition` until it is true, and returns its value. Fails after TIMEOUT_SECONDS."""
    start_time = time.monotonic()
    while True:
        value = condition()
        if value:
            return value
        elapsed_seconds = time.monotonic() - start_time
        assert elapsed_seconds < TIMEOUT_SECONDS, f"timed out waiting for {description}"
        # Back off from 5 ms to 50 ms, because many conditions start a process on each call.
        time.sleep(min(max(elapsed_seconds / 5, 0.005), 0.05))


def run_in_thread(function, *arguments):
    """Calls `function` in a daemon thread, and returns a Future of its result."""
    future = Future()

    def run_function():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_function, daemon=True).start()
    return future


def receive_bytes(sock, count=None):
    """Reads `count` bytes, or fewer at EOF. Reads until EOF if `count` is None."""
    # Joined at the end, because copying a growing buffer can outlast a server's stall timeout.
    chunks, received_count = [], 0
    while count is None or received_count < count:
        chunk = sock.recv(MIB if count is None else count - received_count)
        if not chunk:
            break
        chunks.append(chunk)
        received_count += len(chunk)
    return b"".join(chunks)


def receive_line(sock):
    line = b""
    while not line.endswith(b"\n"):
        byte = sock.recv(1)
        assert byte, f"unexpected EOF after {line!r}"
        line += byte
    return line


def reset_connection(sock):
    """Closes `sock` with a TCP RST."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


def assert_same(actual, expected):
    """Compares two large sequences, and prints only their lengths and prefixes on failure."""
    is_equal = actual == expected
    assert is_equal, f"got {actual[:40]!r} (length {len(actual)}), expected {expected[:40]!r} (length {len(expected)})"


class Process(subprocess.Popen):
    """A child process whose stderr is redirected to the file `log`."""

    log = None
    port = None

    def read_stderr(self):
        return self.log.read_text(errors="replace")

    def wait_for_stderr(self, pattern):
        def search_stderr():
            has_exited = self.poll() is not None
            match = re.search(pattern, self.read_stderr())
            assert match or not has_exited, f"exit status {self.returncode} before {pattern!r}: {self.read_stderr()}"
            return match

        return wait_until(search_stderr, repr(pattern))

    def wait_until_listening(self):
        """Waits for the first 'Listening on' line, and sets `port` if it has one."""
        port = self.wait_for_stderr(r"Listening on \S+(?: (\d+))?\n")[1]
        self.port = int(port) if port else None
        return self

    def expect_exit(self, status=0, stdin=None):
        """Writes `stdin`, waits for the process to exit with `status`, and returns its stdout."""
        output, _ = self.communicate(stdin, timeout=TIMEOUT_SECONDS)
        assert self.returncode == status, f"exit status {self.returncode}, expected {status}: {self.read_stderr()}"
        return output

    def get_status_field(self, name):
        """Returns the numeric field `name` of /proc/PID/status, such as VmHWM in KiB."""
        return int(re.search(rf"(?m)^{name}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1])

    def count_descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))


class TestEnvironment(contextlib.ExitStack):
    """Owns one test's temporary directory, environment variables, processes and sockets."""

    __test__ = False  # Not a pytest test class, despite its name.

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.variables = os.environ | {
            "HOME": str(directory),
            "LC_ALL": "C.UTF-8",
            "LOOPCAT": LOOPCAT,
            "LOOPCAT_RUNTIME_DIR": str(directory / "run"),
        }
        self.process_count = 0
        self.callback(shutil.rmtree, directory, ignore_errors=True)

    def spawn(self, *arguments, stdin=subprocess.DEVNULL, stdout=PIPE, variables=None, **options):
        """Starts a program with extra environment `variables`, in a process group that is killed after the test."""
        self.process_count += 1
        log = self.directory / f"stderr-{self.process_count}"
        variables = self.variables | (variables or {})
        with open(log, "wb") as stderr:
            options = {"stderr": stderr, "cwd": self.directory, "start_new_session": True} | options
            process = Process(list(map(str, arguments)), stdin=stdin, stdout=stdout, env=variables, **options)
        process.log = log
        self.callback(self._stop_process, process)
        return process

    @staticmethod
    def _stop_process(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), process:
            pass
        assert not re.search("Sanitizer|runtime error:", process.read_stderr()), process.read_stderr()

    def start(self, *arguments, **options):
        """Starts loopcat."""
        return self.spawn(LOOPCAT, *arguments, **options)

    def start_with_fault(self, fault, *arguments, command_prefix=(), **options):
        """Starts loopcat under strace with the fault injection `fault`, such as "ioctl:error=ENOTTY"."""
        tracing = ["strace", "-fqq", "-o", "/dev/null", "-e", f"trace={fault.split(':')[0]}", "-e", f"inject={fault}"]
        variables = {"ASAN_OPTIONS": "detect_leaks=0"}
        return self.spawn(*command_prefix, *tracing, LOOPCAT, *arguments, variables=variables, **options)

    def spawn_shell(self, line, **options):
        """Starts the bash command `line`, in which $LOOPCAT is the binary."""
        return self.spawn("bash", "-o", "pipefail", "-c", line, **options)

    def run(self, *arguments, stdin=None, status=0, **options):
        """Runs loopcat with the bytes `stdin` on a pipe (/dev/null if None), and returns its stdout."""
        return self.start(*arguments, stdin=subprocess.DEVNULL if stdin is None else PIPE, **options).expect_exit(
            status, stdin
        )

    def expect_error(self, *arguments, status, stdin=None, **options):
        """Runs loopcat, which must exit with `status` and log exactly one line, and returns that line."""
        process = self.start(*arguments, stdin=subprocess.DEVNULL if stdin is None else PIPE, **options)
        process.expect_exit(status, stdin)
        assert re.fullmatch(r"loopcat: [^\n]+\n", process.read_stderr()), process.read_stderr()
        return process.read_stderr()

    def start_server(self, *arguments, **options):
        """Starts a server command on an ephemeral loopback port, and waits until it listens."""
        return self.start(*arguments, HOST, 0, **options).wait_until_listening()

    def write_file(self, name, data):
        path = self.directory / name
        path.write_bytes(data)
        return path

    def open_file(self, path, mode="rb"):
        return self.enter_context(open(self.directory / path, mode, buffering=0))

    def open_input(self, data):
        """Returns a regular file that contains `data`, open for reading, for use as stdin."""
        return self.open_file(self.write_file("in", data))

    def connect(self, port, host=HOST):
        return self.enter_context(socket.create_connection((host, port), TIMEOUT_SECONDS))

    def create_listener(self, host=HOST, **options):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        sock = self.enter_context(socket.create_server((host, 0), family=family, **options))
        sock.settimeout(TIMEOUT_SECONDS)
        return sock

    def accept(self, listener):
        sock = self.enter_context(listener.accept()[0])
        sock.settimeout(TIMEOUT_SECONDS)
        return sock

    def start_client(self, *arguments, **options):
        """Starts a client command against a new listener. Returns the process and the accepted socket."""
        listener = self.create_listener()
        process = self.start(*arguments, HOST, listener.getsockname()[1], **options)
        return process, self.accept(listener)

    @staticmethod
    def raise_descriptor_limit():
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        return hard_limit

    def get_stats(self, process):
        return json.loads(self.run("stats", "--json", process.pid))

    def reserve_closed_port(self, host=HOST):
        """Returns a bound port that refuses connections. A server with SO_REUSEADDR can still bind it."""
        sock = self.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET))
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind((host, 0))
        return sock.getsockname()[1]
