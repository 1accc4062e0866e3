"""Resets, --retry, the last confirmation, and more than one sender or receiver."""
import time

import pytest
from fault_proxy import FaultProxy
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, reset_connection, wait_until
from hosts import Host
from streams import has_exited, is_running_after, write_stdin
from transfers import (
    DATA,
    FIRST_PART,
    OTHER_KEY,
    RETRY_SECONDS,
    SECOND_PART,
    CommandBarrier,
    assert_committed,
    assert_not_committed,
    expect_failure,
    finish_pipe_transfer,
    parse_summary,
    read_file,
    read_pid_file,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
)

LAST_CONNECTION_FAILED = "last connection failed"


@pytest.mark.parametrize("stream_count", [1, 4])
@pytest.mark.parametrize("source", ["file", "pipe", "command"])
def test_transfer_continues_after_repeated_resets(env, source, stream_count):
    data = make_random_bytes(4 * MIB)
    path = env.write_file("source", data)
    sink_arguments = {"file": ["-o", "out"], "pipe": [], "command": ["--exec", "cat >> out"]}[source]
    receiver = start_receiver(env, "-v", *sink_arguments, stdout=env.open_file("stdout", "wb"))
    proxy = FaultProxy(env, receiver.port, max_client_bytes=600_000)
    source_arguments = {"file": [path], "pipe": [], "command": ["--exec", "cat source"]}[source]
    sender = start_sender(
        env, proxy.port, "-v", "--buffer", "512k", "--streams", stream_count, *source_arguments, stdin=PIPE
    )
    sender.expect_exit(stdin=data if source == "pipe" else None)
    receiver.expect_exit()
    assert_same(read_file(env, "stdout" if source == "pipe" else "out"), data)
    assert parse_summary(sender.read_stderr()).reconnect_count > 0
    assert parse_summary(receiver.read_stderr()).reconnect_count > 0


def test_confirmed_data_is_not_sent_again(env):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--streams", 1, "--buffer", "64k")
    proxy.disconnect()
    wait_until(lambda: proxy.refused_count >= 3, "repeated attempts to reconnect")
    proxy.resume()
    finish_pipe_transfer(env, sender, receiver)
    assert proxy.count_client_bytes() < len(DATA) + len(FIRST_PART) / 2


def test_sender_may_start_first(env):
    port = env.reserve_closed_port()
    sender = start_sender(env, port, "--exec", "touch started; echo data")
    assert is_running_after(sender, 1)
    assert not (env.directory / "started").exists()
    receiver = start_receiver(env, port=port)
    sender.expect_exit()
    assert receiver.expect_exit() == b"data\n"


def test_retry_does_not_apply_before_first_sender(env):
    receiver = start_receiver(env, "--retry", 0.5, "-o", "out")
    reset_connection(env.connect(receiver.port))
    expect_failure(start_sender(env, receiver.port, variables={"LOOPCAT_PSK": OTHER_KEY}), 1)
    assert is_running_after(receiver, 1.5)
    send_file(env, receiver)


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "no-handshake"])
def test_first_connect_is_status_1_after_retry(env, is_listening):
    port = env.create_listener().getsockname()[1] if is_listening else env.reserve_closed_port()
    start_time = time.monotonic()
    assert str(port) in env.expect_error("send", "--retry", 1, HOST, port, status=1)
    assert time.monotonic() - start_time >= 1


def test_both_sides_name_byte_count_after_retry(env):
    receiver = start_receiver(env, "--retry", RETRY_SECONDS, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--retry", RETRY_SECONDS, "--buffer", "64k")
    start_time = time.monotonic()
    proxy.disconnect()
    wait_until(lambda: sender.poll() is not None or receiver.poll() is not None)
    assert time.monotonic() - start_time >= RETRY_SECONDS
    expect_failure(receiver, 3, rf"\b{len(FIRST_PART)} bytes")
    # The acknowledgement of the last 64 KiB may have been lost.
    assert "committed" not in expect_failure(sender, 3, r"\b[23]\d{5} bytes")
    assert assert_not_committed(env) == len(FIRST_PART)


def test_retry_restarts_with_each_connection(env):
    receiver = start_receiver(env, "--retry", RETRY_SECONDS, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--retry", RETRY_SECONDS)
    for _ in range(2):
        proxy.disconnect()
        proxy.resume()
        assert is_running_after(sender, 0.6 * RETRY_SECONDS)
    finish_pipe_transfer(env, sender, receiver)


def lose_confirmation(env, *arguments):
    """Lets the receiver commit while the proxy discards everything. Returns the sender, the receiver and the proxy."""
    barrier = CommandBarrier(env)
    receiver = start_receiver(env, *arguments, "--exec", f"cat >> out; echo $$ > shell.pid; {barrier.wait_command}")
    proxy = FaultProxy(env, receiver.port)
    sender = start_sender(env, proxy.port, *arguments, env.write_file("source", DATA))
    pid = read_pid_file(env, "shell.pid")
    proxy.stall()
    barrier.release()
    wait_until(lambda: has_exited(pid), "the command to exit")
    assert is_running_after(receiver)
    proxy.disconnect()
    return sender, receiver, proxy


def test_lost_confirmation_is_repeated(env):
    sender, receiver, proxy = lose_confirmation(env)
    expect_failure(start_sender(env, receiver.port), 1, "another sender")
    proxy.resume()
    sender.expect_exit()
    receiver.expect_exit()
    assert_committed(env, DATA)


def test_confirmation_that_never_arrives_is_status_3_only_for_sender(env):
    sender, receiver, _ = lose_confirmation(env, "--retry", RETRY_SECONDS)
    expect_failure(sender, 3, "may have committed")
    receiver.expect_exit()
    assert_committed(env, DATA)


def test_sender_that_reaches_different_receiver_is_status_3(env):
    port = env.reserve_closed_port()
    first_receiver = start_receiver(env, "-o", "out", port=port)
    sender = start_pipe_sender(env, port)
    first_receiver.kill()
    first_receiver.wait()
    second_receiver = start_receiver(env, "-o", "out", port=port)
    expect_failure(sender, 3, "another receiver")
    assert assert_not_committed(env) == len(FIRST_PART)
    send_file(env, second_receiver)
    assert_committed(env, DATA)


def test_second_sender_is_status_1_and_starts_no_command(env):
    receiver = start_receiver(env, "-o", "out")
    sender = start_pipe_sender(env, receiver.port)
    expect_failure(start_sender(env, receiver.port, "--exec", "touch started"), 1, "another sender")
    assert not (env.directory / "started").exists()
    finish_pipe_transfer(env, sender, receiver)


@pytest.mark.parametrize("arguments", [[], ["--exec", "cat"]], ids=["stdout", "command"])
def test_disconnected_sender_is_not_replaced_without_output_file(env, arguments):
    receiver = start_receiver(env, "-v", *arguments, stdout=env.open_file("out", "wb"))
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--streams", 1, output_name="out")
    proxy.disconnect()
    receiver.wait_for_stderr(LAST_CONNECTION_FAILED)
    expect_failure(start_sender(env, receiver.port), 1, "another sender")
    proxy.resume()
    finish_pipe_transfer(env, sender, receiver)


@pytest.mark.parametrize("data", [DATA, SECOND_PART, b"short"], ids=["same", "different", "shorter"])
def test_new_sender_replaces_disconnected_one(env, data):
    receiver = start_receiver(env, "-v", "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    old_sender = start_pipe_sender(env, proxy.port, "--streams", 1)
    proxy.disconnect()
    receiver.wait_for_stderr(LAST_CONNECTION_FAILED)
    recorder = FaultProxy(env, receiver.port)
    send_file(env, receiver, "--streams", 1, data=data, port=recorder.port)
    assert_committed(env, data)
    assert recorder.count_client_bytes() < len(DATA) - len(FIRST_PART) / 2
    assert old_sender.poll() is None


def test_replaced_sender_is_status_3(env):
    receiver = start_receiver(env, "-v", "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    old_sender = start_pipe_sender(env, proxy.port, "--streams", 1)
    proxy.disconnect()
    receiver.wait_for_stderr(LAST_CONNECTION_FAILED)
    new_sender = start_sender(env, receiver.port, stdin=PIPE)
    write_stdin(new_sender, b"new")
    wait_until(lambda: read_file(env, "out.part") == b"new", "the new sender to replace the content of out.part")
    proxy.resume()
    expect_failure(old_sender, 3, "replaced")
    assert new_sender.poll() is None and receiver.poll() is None


def test_unknown_host_is_retried_only_with_an_explicit_retry(env):
    host = Host(env)
    host.set_hosts_file("127.0.0.1 localhost\n")
    expect_failure(host.start("send", "late.test", 7000), 1, "late.test")
    sender = host.start("send", "--retry", "1h", "late.test", 7000, env.write_file("source", DATA))
    receiver = host.start("receive", "-o", "out", HOST, 7000).wait_until_listening()
    # The stats socket opens after 1 s, which is after the first lookup.
    wait_until(lambda: list((env.directory / "run").glob(f"{sender.pid}*")), "the sender's stats socket")
    host.run("echo '127.0.0.1 late.test' >> /etc/hosts")
    sender.expect_exit()
    receiver.expect_exit()
    assert_committed(env, DATA)
