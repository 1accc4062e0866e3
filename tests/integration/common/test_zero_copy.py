"""Bulk data takes the sendfile, splice and MSG_TRUNC paths, as observed with strace."""
import re

import pytest
from harness import HOST, LOOPCAT, MIB, PIPE, assert_same, make_random_bytes, receive_bytes, run_in_thread, wait_until
from streams import send_with_eof, write_stdin

DATA = make_random_bytes(12 * MIB)
SENDFILE_SIZE = 64 * MIB  # Larger than the tail of a file, which is always copied instead of sent with sendfile().


def start_traced(env, *arguments, **options):
    tracing = ["strace", "-ffqq", "-s0", "-o", "trace", "-e", "trace=splice,sendfile,recvfrom"]
    process = env.spawn(*tracing, LOOPCAT, *arguments, HOST, 0, variables={"ASAN_OPTIONS": "detect_leaks=0"}, **options)
    return process, env.connect(process.wait_until_listening().port)


def wait_for_syscall_bytes(env, syscall, min_bytes):
    def count_bytes():
        text = "".join(path.read_text() for path in env.directory.glob("trace.*"))
        return sum(map(int, re.findall(rf"(?m)^{syscall}.* = (\d+)$", text)))

    wait_until(lambda: count_bytes() >= min_bytes, f"{min_bytes} bytes to be moved by {syscall}")


def test_large_file_uses_sendfile(env):
    env.open_file("in", "wb").truncate(SENDFILE_SIZE)
    process, peer = start_traced(env, "listen", stdin=env.open_file("in"))
    assert len(receive_bytes(peer)) == SENDFILE_SIZE
    wait_for_syscall_bytes(env, "sendfile", 8 * MIB)


@pytest.mark.parametrize("data_path", ["from a pipe", "to a pipe", "to a file", "echoed"])
def test_bulk_data_is_spliced(env, data_path):
    stdout = env.open_file("out", "wb") if data_path == "to a file" else PIPE
    process, peer = start_traced(env, "serve-echo" if data_path == "echoed" else "listen", stdin=PIPE, stdout=stdout)
    run_in_thread(write_stdin, process, DATA) if data_path == "from a pipe" else run_in_thread(peer.sendall, DATA)
    if data_path != "to a file":
        assert_same(
            process.stdout.read(len(DATA)) if data_path == "to a pipe" else receive_bytes(peer, len(DATA)), DATA
        )
    # Each byte is spliced twice: into a pipe and out of it.
    wait_for_syscall_bytes(env, "splice", len(DATA))


def test_discard_uses_msg_trunc(env):
    process, peer = start_traced(env, "discard")
    send_with_eof(peer, DATA)
    wait_for_syscall_bytes(env, "recvfrom.*MSG_TRUNC", len(DATA))
