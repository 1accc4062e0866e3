"""Helpers for tests of connect and listen: starting either command, and observing its sockets and stdio."""
import fcntl
import os
import pty
import select
import socket
import struct
import termios
import time
from pathlib import Path

import pytest
from harness import HOST, TIMEOUT_SECONDS, wait_until

ROLES = [("connect", HOST), ("listen", HOST), ("connect", "::1"), ("listen", "::1")]
# Limits a slow test to one address family per command.
for_connect_and_listen = pytest.mark.parametrize("start_session", [ROLES[0], ROLES[3]], indirect=True, ids="-".join)


def start_with_peer(env, command, host, *arguments, **options):
    """Starts connect or listen with the test as its peer. Returns the process and the peer socket."""
    if command == "listen":
        process = env.start("listen", *arguments, host, 0, **options).wait_until_listening()
        return process, env.connect(process.port, host)
    listener = env.create_listener(host)
    process = env.start("connect", *arguments, host, listener.getsockname()[1], **options)
    return process, env.accept(listener)


def get_error_lines(process):
    return [line for line in process.read_stderr().splitlines() if not line.startswith("Listening on")]


def send_eof(sock):
    sock.shutdown(socket.SHUT_WR)


def send_with_eof(sock, data):
    if data:
        sock.sendall(data)
    send_eof(sock)


def write_stdin(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def is_idle_for(file, seconds=0.3):
    """Returns whether `file` has neither data nor EOF to read for `seconds`."""
    poller = select.poll()
    poller.register(file, select.POLLIN)
    return not poller.poll(seconds * 1000)


def is_running_after(process, seconds=0.3):
    time.sleep(seconds)
    return process.poll() is None


def assert_reset(sock):
    receive_until_reset(sock)


def receive_until_reset(sock):
    """Returns the data received before a reset. Fails on EOF."""
    data = bytearray()
    with pytest.raises(ConnectionResetError):
        while chunk := sock.recv(1 << 20):
            data += chunk
    return bytes(data)


def fill_pipe(writer):
    """Writes LFs until the pipe is full."""
    while select.select([], [writer], [], 0)[1]:
        writer.write(b"\n" * 4096)


def wait_until_acknowledged(sock):
    wait_until(lambda: not struct.unpack("i", fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)))[0], "acknowledgement")


def send_until_blocked(sock, data):
    """Sends `data` until `sock` stays unwritable for 0.3 s, and returns the prefix that was sent."""
    sent = 0
    while select.select([], [sock], [], 0.3)[1]:
        sent += sock.send(data[sent : sent + (1 << 18)])
        assert sent < len(data), "the peer never stopped reading"
    return data[:sent]


def read_exactly(fd, count):
    data = bytearray()
    while len(data) < count:
        assert select.select([fd], [], [], TIMEOUT_SECONDS)[0], f"timed out after {len(data)} of {count} bytes"
        chunk = os.read(fd, count - len(data))
        assert chunk, f"unexpected EOF after {len(data)} of {count} bytes"
        data += chunk
    return bytes(data)


def open_terminal(env):
    """Returns the master and slave of a pseudo-terminal with ECHO and OPOST disabled."""
    master, slave = (env.enter_context(open(fd, "r+b", buffering=0)) for fd in pty.openpty())
    settings = termios.tcgetattr(slave)
    settings[1] &= ~termios.OPOST
    settings[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, settings)
    return master, slave


def open_fifo(env, name):
    """Returns the reader and writer of a new FIFO."""
    os.mkfifo(env.directory / name)
    with open(env.directory / name, "r+b", buffering=0):
        return env.open_file(name), env.open_file(name, "wb")


def open_stream_pair(env, kind, name):
    """Returns the reader and writer of a pipe, fifo, socket or terminal. A terminal named "in" is read at its slave."""
    if kind == "fifo":
        return open_fifo(env, name)
    if kind == "socket":
        return [env.enter_context(sock) for sock in socket.socketpair()]
    if kind == "terminal":
        return open_terminal(env)[:: -1 if name == "in" else 1]
    return [env.enter_context(open(fd, mode, buffering=0)) for fd, mode in zip(os.pipe(), ("rb", "wb"))]


def wait_until_cpu_idle(process):
    """Waits for a 200 ms interval in which `process` is running or runnable for less than 50 ms."""

    def get_cpu_nanoseconds():
        threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
        return sum(int(field) for thread in threads for field in thread.read_text().split()[:2])

    def is_cpu_idle():
        before = get_cpu_nanoseconds()
        time.sleep(0.2)
        return get_cpu_nanoseconds() - before < 50e6

    return wait_until(is_cpu_idle, "the process to stop spinning")


def has_exited(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True
