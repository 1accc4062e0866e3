"""--buffer bounds the data that each side holds, and so its resident memory, while the consumer is stalled."""
import contextlib
import os
import select
import time

import pytest
from harness import MIB, PIPE, SANITIZED, TIMEOUT_SECONDS, assert_same, make_random_bytes, run_in_thread
from streams import wait_until_cpu_idle, write_stdin
from transfer_protocol import ScriptedSender, encode_chunk
from transfers import get_memory_limit_kib, start_receiver, start_sender

BUFFER_BYTES = 4 * MIB
# What the pipes on both sides, and one read, hold in addition to the window.
MAX_PIPE_BYTES = 4 * MIB


def assert_memory_bounded(*processes):
    for process in processes:
        assert process.poll() is None, process.read_stderr()
        assert SANITIZED or process.get_status_field("VmHWM") < get_memory_limit_kib(BUFFER_BYTES), process.args


def write_until_blocked(writer, data):
    """Writes at least BUFFER_BYTES of `data`, then more until `writer` is unwritable for 0.5 s. Returns the count."""
    os.set_blocking(writer.fileno(), False)
    written_bytes = 0
    while select.select([], [writer], [], TIMEOUT_SECONDS if written_bytes < BUFFER_BYTES else 0.5)[1]:
        written_bytes += os.write(writer.fileno(), data[written_bytes : written_bytes + MIB])
        assert written_bytes < len(data), "the sender never stopped reading"
    assert written_bytes >= BUFFER_BYTES
    return written_bytes


def finish_transfer(sender, receiver, expected_data):
    sender.stdin.close()
    assert_same(receiver.expect_exit(), expected_data)
    assert sender.wait(TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize("sender_buffer, receiver_buffer", [("4M", "1G"), ("1G", "4M")])
@pytest.mark.parametrize("is_compressible", [False, True], ids=["random", "zeros"])
def test_smaller_buffer_bounds_both_sides(env, is_compressible, sender_buffer, receiver_buffer):
    data = (bytes if is_compressible else make_random_bytes)(2 * BUFFER_BYTES + MAX_PIPE_BYTES)
    receiver = start_receiver(env, "--buffer", receiver_buffer)
    arguments = ["--buffer", sender_buffer, "--compress", "always", "--streams", 16]
    sender = start_sender(env, receiver.port, *arguments, stdin=PIPE)
    written_bytes = write_until_blocked(sender.stdin, data)
    assert_memory_bounded(sender, receiver)
    finish_transfer(sender, receiver, data[:written_bytes])


def test_large_file_is_not_read_into_memory(env):
    with open(env.directory / "source", "wb") as source:
        source.truncate(1024 * MIB)
    receiver = start_receiver(env, "--buffer", BUFFER_BYTES)
    sender = start_sender(env, receiver.port, "--buffer", BUFFER_BYTES, "source")
    for _ in range(4 if SANITIZED else 64):
        assert len(receiver.stdout.read(MIB)) == MIB
    wait_until_cpu_idle(sender)
    assert_memory_bounded(sender, receiver)


def test_one_byte_writes_do_not_multiply_memory(env):
    prefix, suffix = make_random_bytes(2 * MIB), make_random_bytes(15_000)
    receiver = start_receiver(env, "--buffer", BUFFER_BYTES)
    sender = start_sender(env, receiver.port, "--buffer", BUFFER_BYTES, stdin=PIPE)
    # Fills the receiver's stdout. One page for each later byte would exceed the limit.
    write_stdin(sender, prefix)
    pacing_deadline = time.monotonic() + 10
    for index in range(len(suffix)):
        write_stdin(sender, suffix[index : index + 1])
        if time.monotonic() < pacing_deadline:
            time.sleep(20e-6)  # Lets the sender read each byte separately.
    wait_until_cpu_idle(receiver)
    assert_memory_bounded(sender, receiver)
    finish_transfer(sender, receiver, prefix + suffix)


def test_one_byte_fragments_do_not_multiply_memory(env):
    fragments = b"".join(encode_chunk(offset, b"x") for offset in range(1, 100_000 if SANITIZED else 1_000_000, 2))
    receiver = start_receiver(env, "--buffer", BUFFER_BYTES)
    sender = ScriptedSender(env, receiver.port)
    sender.open_session(buffer_bytes=BUFFER_BYTES)
    run_in_thread(sender.process.stdout.raw.readall)
    # The receiver may reset the connection.
    with contextlib.suppress(BrokenPipeError):
        sender.send(fragments)
    wait_until_cpu_idle(receiver)
    assert_memory_bounded(receiver)
