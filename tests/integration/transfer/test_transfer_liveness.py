"""The 10 s timeout for a silent connection: it detects a dead path, and never a peer that is idle or busy."""
import time

import pytest
from fault_proxy import FaultProxy
from harness import HOST, LOOPCAT, MIB, PIPE, assert_same, make_random_bytes, wait_until
from streams import write_stdin
from transfers import (
    BEYOND_SILENCE_TIMEOUT_SECONDS,
    DATA,
    FIRST_PART,
    RETRY_SECONDS,
    SECOND_PART,
    assert_committed,
    finish_pipe_transfer,
    parse_summary,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
    wait_for_size,
)


def count_reconnects(process):
    return parse_summary(process.read_stderr()).reconnect_count


def test_idle_source_and_blocked_consumer_are_not_failures(env):
    """Runs two transfers at once: one whose source is idle, and one whose stdout is not read."""
    data, arguments = make_random_bytes(4 * MIB), ["-v", "--retry", RETRY_SECONDS, "--buffer", "256k"]
    source = env.write_file("source", data)
    idle_receiver, blocked_receiver = start_receiver(env, *arguments, "-o", "out"), start_receiver(env, *arguments)
    idle_sender = start_pipe_sender(env, idle_receiver.port, *arguments)
    blocked_sender = start_sender(env, blocked_receiver.port, *arguments, source)
    first_byte = blocked_receiver.stdout.raw.read(1)
    time.sleep(BEYOND_SILENCE_TIMEOUT_SECONDS)
    assert blocked_sender.poll() is None
    assert_same(first_byte + blocked_receiver.expect_exit(), data)
    blocked_sender.expect_exit()
    finish_pipe_transfer(env, idle_sender, idle_receiver)
    assert (count_reconnects(idle_sender), count_reconnects(blocked_sender)) == (0, 0)


@pytest.mark.parametrize("system_calls", ["fsync,fdatasync", "read,pread64"], ids=["sync", "comparison"])
def test_slow_disk_is_not_a_failure(env, system_calls):
    part_path = env.write_file("out.part", FIRST_PART)
    fault = f"inject={system_calls}:delay_enter={BEYOND_SILENCE_TIMEOUT_SECONDS}s:when=1"
    tracing = ["strace", "-fqq", "-o", "trace", "-P", part_path, "-e", f"trace={system_calls}", "-e", fault]
    receiver = env.spawn(
        *tracing, LOOPCAT, "receive", "-o", "out", HOST, 0, variables={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    sender = send_file(env, receiver.wait_until_listening(), "-v", "--retry", RETRY_SECONDS)
    assert "DELAYED" in (env.directory / "trace").read_text()
    assert_committed(env, DATA)
    assert count_reconnects(sender) == 0


def test_silent_connection_is_replaced(env):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "-v", "--streams", 1)
    proxy.stall()
    proxy.resume()
    finish_pipe_transfer(env, sender, receiver)
    assert count_reconnects(sender) == 1


def test_chunk_lost_on_one_stalled_stream_is_sent_again(env):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--streams", 4)
    stalled_connection = max(proxy.connections, key=lambda connection: len(connection.client_data))
    stalled_connection.is_stalled = True
    sent_data = FIRST_PART
    recorded_bytes = len(stalled_connection.client_data)

    # The sender chooses the stream, so write until the stalled one has lost a chunk.
    def write_and_check_for_lost_chunk():
        nonlocal sent_data
        sent_data += SECOND_PART
        write_stdin(sender, SECOND_PART)
        wait_for_size(env, "out.part", len(sent_data))
        return len(stalled_connection.client_data) > recorded_bytes + 1000

    wait_until(write_and_check_for_lost_chunk, "a chunk on the stalled stream")
    sender.expect_exit()
    receiver.expect_exit()
    assert_committed(env, sent_data)


def test_receiver_detects_silent_sender(env):
    receiver = start_receiver(env, "--retry", 0.5)
    proxy = FaultProxy(env, receiver.port)
    write_stdin(start_sender(env, proxy.port, stdin=PIPE), b"data")
    assert receiver.stdout.raw.read(4) == b"data"
    proxy.stall()
    receiver.expect_exit(3)
    assert "4 bytes" in receiver.read_stderr()
