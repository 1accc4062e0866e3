"""Every combination of stdin kind, stdout kind, stream transport and peer termination."""
import itertools
import os
import random
import socket
import subprocess

import pytest
from harness import PIPE, SANITIZED, TIMEOUT_SECONDS, assert_same, make_random_bytes, run_in_thread, wait_until
from streams import open_stream_pair, read_exactly, write_stdin

# Text lines, because a terminal is in canonical mode. Larger than a pipe buffer, to exercise the bulk data paths.
SENT = b"".join(make_random_bytes(500, seed).hex().encode() + b"\n" for seed in range(300))
REPLY = make_random_bytes(300_000)
STDIN_KINDS = ["none", "file", "partly read", "pipe", "fifo", "socket", "terminal"]
STDOUT_KINDS = ["null", "file", "appended", "pipe", "fifo", "socket", "terminal"]
CASES = list(
    itertools.product(STDIN_KINDS, STDOUT_KINDS, ["tcp", "unix", "tls"], ["closes last", "closes first", "killed"])
)


def make_stdin(env, kind):
    """Returns stdin, and a function that writes SENT and EOF to it."""
    if kind == "none":
        return subprocess.DEVNULL, lambda: None
    if kind in ("file", "partly read"):
        skipped = b"read already" * (kind != "file")
        file = env.open_input(skipped + SENT)
        file.seek(len(skipped))
        return file, lambda: None
    stdin, test_side = open_stream_pair(env, kind, "in")

    def send_input():
        with open(test_side.fileno(), "wb", closefd=False) as stream:
            stream.write(SENT + b"\x04" * (kind == "terminal"))
        if kind != "terminal":
            test_side.shutdown(socket.SHUT_WR) if kind == "socket" else test_side.close()

    return stdin, send_input


def make_stdout(env, kind):
    """Returns stdout, and a function that waits for REPLY on it and compares it."""
    if kind == "null":
        return subprocess.DEVNULL, lambda: None
    if kind in ("file", "appended"):
        existing_data = b"there already" * (kind != "file")
        path = env.write_file("out", existing_data)

        def check_file():
            wait_until(lambda: path.stat().st_size >= len(existing_data + REPLY))
            assert_same(path.read_bytes(), existing_data + REPLY)

        return env.open_file(path, "ab" if existing_data else "wb"), check_file
    test_side, stdout = open_stream_pair(env, kind, "out")
    return stdout, lambda: assert_same(read_exactly(test_side.fileno(), len(REPLY)), REPLY)


def start_peer(env, transport):
    """Returns the listening peer, and the arguments that connect to it."""
    if transport == "unix":
        return env.start("listen", "-v", "-U", "socket", stdin=PIPE).wait_until_listening(), ["-U", "socket"]
    peer = env.start_server("listen", *["--tls"] * (transport == "tls"), stdin=PIPE)
    pin = ["--tls", "--pin", peer.wait_for_stderr(r"sha256:\w+")[0]] if transport == "tls" else []
    return peer, [*pin, f"127.0.0.1:{peer.port}"]


@pytest.mark.parametrize(
    "input_kind, output_kind, transport, peer_termination",
    random.Random(0).sample(CASES, 60 if SANITIZED else len(CASES)),
)
def test_stdin_stdout_transport_termination_matrix(env, input_kind, output_kind, transport, peer_termination):
    stdin, send_input = make_stdin(env, input_kind)
    stdout, check_reply = make_stdout(env, output_kind)
    peer, address = start_peer(env, transport)
    process = env.start("connect", *address, stdin=stdin, stdout=stdout)
    write_future = run_in_thread(write_stdin, peer, REPLY)
    check_reply()
    write_future.result()

    if peer_termination == "closes first":
        peer.stdin.close()
    # Nothing is sent without stdin. With a terminal as stdin, connect exits at the peer's EOF.
    has_input = input_kind != "none" and (input_kind, peer_termination) != ("terminal", "closes first")
    if has_input:
        run_in_thread(send_input)
    if has_input or peer_termination == "closes first":
        assert_same(peer.stdout.read(), SENT * has_input)
    peer.kill() if peer_termination == "killed" else peer.stdin.close()

    status = process.wait(TIMEOUT_SECONDS)
    if peer_termination != "killed":
        assert (status, peer.wait(TIMEOUT_SECONDS)) == (0, 0), process.read_stderr() + peer.read_stderr()
    else:
        # A Unix socket reports ECONNRESET only if data is unread, and the peer has read everything.
        assert status == (0 if transport == "unix" else 3), process.read_stderr()


# No 3 MiB case for Unix sockets: the peer's pipes can buffer all of it, and ECONNRESET requires unread data.
@pytest.mark.parametrize(
    "transport, size", [("tcp", 3 << 20), ("tls", 3 << 20), ("tcp", 100 << 20), ("tls", 100 << 20), ("unix", 100 << 20)]
)
def test_peer_killed_with_unread_data_exits_with_status_3(env, transport, size):
    env.open_file("in", "wb").truncate(size)
    peer, address = start_peer(env, transport)
    process = env.start("connect", *address, stdin=env.open_file("in"))
    assert os.read(peer.stdout.fileno(), 1) == b"\0"
    peer.kill()
    process.expect_exit(3)
