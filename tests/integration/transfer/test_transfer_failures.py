"""Failures of a file, stdio or a command, and signals: the failing side's status, and the reason on the other side."""
import os
import signal

import pytest
from fault_proxy import FaultProxy
from harness import HOST, MIB, PIPE, TIMEOUT_SECONDS, make_random_bytes, wait_until
from hosts import Host
from streams import has_exited, is_running_after, write_stdin
from transfers import (
    DATA,
    FIRST_PART,
    CommandBarrier,
    assert_not_committed,
    expect_failure,
    read_file,
    read_pid_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
    wait_for_size,
)

LARGE_DATA = make_random_bytes(4 * MIB)
START_DESCENDANT = "sleep 1000 > /dev/null & echo $! > descendant.pid; echo $$ > shell.pid"
for_each_signal = pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
for_each_side = pytest.mark.parametrize("side", ["sender", "receiver"])


def expect_local_failure(failing_process, other_process, pattern):
    expect_failure(failing_process, 4, pattern)
    expect_failure(other_process, 3, pattern)


def assert_command_stopped(env):
    for name in "shell.pid", "descendant.pid":
        pid = read_pid_file(env, name)
        wait_until(lambda: has_exited(pid), f"the process in {name} to exit")


def send_signal_and_expect_exits(process, other_process, signal_number):
    process.send_signal(signal_number)
    expect_failure(other_process, 3, signal_number.name)
    # A shell reports both as 128 + signal_number.
    assert process.wait(TIMEOUT_SECONDS) in (128 + signal_number, -signal_number), process.read_stderr()


@pytest.mark.parametrize(
    "final_command, pattern", [("exit 7", "status 7"), ("kill -9 $$", "137|KILL"), ("exec >&-; sleep 0.3; exit 5", "5")]
)
def test_failed_source_command_is_not_committed(env, final_command, pattern):
    env.write_file("source", DATA)
    receiver = start_receiver(env, "-o", "out")
    sender = start_sender(env, receiver.port, "--exec", f"cat source; {final_command}")
    expect_local_failure(sender, receiver, f"command.*({pattern})")
    assert_not_committed(env)


@pytest.mark.parametrize(
    "command, pattern",
    [("cat > out; exit 7", "status 7"), ("exit 7", "status 7"), ("cat > out; kill -9 $$", "137|KILL")],
)
def test_failed_sink_command_fails_both_sides(env, command, pattern):
    receiver = start_receiver(env, "--exec", command)
    expect_local_failure(receiver, start_sender(env, receiver.port, env.write_file("source", DATA)), pattern)


@pytest.mark.parametrize("size", [100, len(LARGE_DATA)])
@pytest.mark.parametrize("command", ["true", "dd bs=1 count=99 status=none of=out", "exec <&-; sleep 1000"])
def test_command_that_does_not_read_everything_fails(env, command, size):
    source = env.write_file("source", LARGE_DATA[:size])
    receiver = start_receiver(env, "--exec", command)
    expect_local_failure(receiver, start_sender(env, receiver.port, source), "did not read")


def test_sender_waits_for_exit_of_sink_command(env):
    barrier = CommandBarrier(env)
    receiver = start_receiver(env, "--exec", f"cat > out; touch eof; {barrier.wait_command}")
    sender = start_sender(env, receiver.port, env.write_file("source", DATA))
    wait_for_size(env, "eof", 0)
    assert is_running_after(sender)
    barrier.release()
    sender.expect_exit()
    receiver.expect_exit()


@pytest.mark.parametrize("trap", [":", "trap '' TERM"], ids=["default", "ignores-TERM"])
@for_each_side
def test_sink_command_is_stopped_without_reading_eof(env, side, trap):
    receiver = start_receiver(env, "--exec", f"{trap}; {START_DESCENDANT}; cat > out; touch eof")
    sender = start_pipe_sender(env, receiver.port, output_name="out")
    send_signal_and_expect_exits(*((sender, receiver) if side == "sender" else (receiver, sender)), signal.SIGTERM)
    assert_command_stopped(env)
    assert not (env.directory / "eof").exists()


def test_sink_command_does_not_read_eof_if_source_command_fails_after_its_output(env):
    barrier = CommandBarrier(env)
    receiver = start_receiver(env, "--exec", f"{START_DESCENDANT}; cat > out; touch eof")
    sender = start_sender(env, receiver.port, "--exec", f"echo data; exec >&-; {barrier.wait_command}; exit 7")
    wait_for_size(env, "out", 5)
    barrier.release()
    expect_local_failure(sender, receiver, "status 7")
    assert_command_stopped(env)
    assert not (env.directory / "eof").exists()


@for_each_side
def test_source_command_is_stopped(env, side):
    receiver = start_receiver(env, "-o", "out")
    sender = start_sender(env, receiver.port, "--exec", f"{START_DESCENDANT}; echo data; wait")
    wait_for_size(env, "out.part", 5)
    send_signal_and_expect_exits(*((sender, receiver) if side == "sender" else (receiver, sender)), signal.SIGTERM)
    assert_command_stopped(env)
    assert_not_committed(env, b"data\n")


@pytest.mark.parametrize("is_stdin", [False, True], ids=["operand", "stdin"])
@pytest.mark.parametrize("change", ["grow", "shrink", "modification-time"])
def test_changed_source_file_fails(env, change, is_stdin):
    source, barrier = env.write_file("source", LARGE_DATA), CommandBarrier(env)
    before = source.stat()
    receiver = start_receiver(env, "--exec", f"touch started; {barrier.wait_command}; cat > out; touch eof")
    arguments, stdin = ([], env.open_file(source)) if is_stdin else ([source], env.open_file("/dev/null"))
    sender = start_sender(env, receiver.port, "--buffer", "256k", *arguments, stdin=stdin)
    wait_for_size(env, "started", 0)
    os.truncate(source, before.st_size + {"grow": 1, "shrink": -1}.get(change, 0))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns + 10**9 * (change == "modification-time")))
    barrier.release()
    expect_local_failure(sender, receiver, "changed|shrank|modified")
    assert not (env.directory / "eof").exists()


def test_unreadable_stdin_fails(env):
    receiver = start_receiver(env, "-o", "out")
    sender = start_sender(env, receiver.port, stdin=env.open_file("/proc/self/mem"))
    expect_local_failure(sender, receiver, "Input/output error")
    assert_not_committed(env)


def test_full_file_system_fails_and_keeps_prefix(env):
    # The path is absolute, because the host's working directory belongs to the outer mount namespace.
    host, disk = Host(env), env.directory / "disk"
    host.run(f"mkdir {disk}; mount -t tmpfs -o size=256k tmpfs {disk}")
    receiver = host.start("receive", "-o", disk / "out", HOST, 7000).wait_until_listening()
    sender = host.start("send", HOST, 7000, env.write_file("source", DATA))
    expect_local_failure(receiver, sender, "No space left on device")
    assert host.run(f"ls {disk}; cp {disk}/out.part .") == "out.part\n"
    assert assert_not_committed(env) > 0


@pytest.mark.parametrize("size", [1, len(DATA)])
def test_full_stdout_fails(env, size):
    receiver = start_receiver(env, stdout=env.open_file("/dev/full", "wb"))
    sender = start_sender(env, receiver.port, env.write_file("source", DATA[:size]))
    expect_local_failure(receiver, sender, "No space left on device")


def test_closed_stdout_pipe_fails(env):
    receiver = start_receiver(env)
    receiver.stdout.close()
    expect_local_failure(receiver, start_sender(env, receiver.port, env.write_file("source", DATA)), "Broken pipe")


@pytest.mark.parametrize("system_calls", ["fsync,fdatasync", "/^rename"])
def test_failed_sync_or_rename_is_not_committed(env, system_calls):
    receiver = env.start_with_fault(f"{system_calls}:error=EIO", "receive", "-o", "out", HOST, 0)
    sender = start_sender(env, receiver.wait_until_listening().port, env.write_file("source", DATA))
    expect_local_failure(receiver, sender, "Input/output error")
    assert assert_not_committed(env) == len(DATA)


@for_each_signal
@for_each_side
def test_signal_is_reported_to_other_side(env, side, signal_number):
    receiver = start_receiver(env, "-o", "out")
    sender = start_pipe_sender(env, receiver.port)
    send_signal_and_expect_exits(*((sender, receiver) if side == "sender" else (receiver, sender)), signal_number)
    assert assert_not_committed(env) == len(FIRST_PART)


@pytest.mark.parametrize("limited_side", ["sender", "receiver"])
@for_each_side
def test_signal_is_reported_despite_backlog(env, side, limited_side):
    # At this rate, the data would take 512 s.
    limits = {"sender": [], "receiver": [], limited_side: ["--limit-rate", "8k"]}
    source = env.write_file("source", LARGE_DATA)
    receiver = start_receiver(env, "-o", "out", *limits["receiver"])
    proxy = FaultProxy(env, receiver.port)
    sender = start_sender(env, proxy.port, *limits["sender"], source)
    wait_until(lambda: proxy.count_client_bytes() > 4000, "data after the handshake")
    send_signal_and_expect_exits(*((sender, receiver) if side == "sender" else (receiver, sender)), signal.SIGINT)
    assert_not_committed(env, LARGE_DATA)


@for_each_side
def test_signal_is_reported_while_stdout_is_blocked(env, side):
    source = env.write_file("source", LARGE_DATA)
    receiver = start_receiver(env, "--buffer", "256k")
    sender = start_sender(env, receiver.port, source)
    assert receiver.stdout.read(1)
    send_signal_and_expect_exits(*((sender, receiver) if side == "sender" else (receiver, sender)), signal.SIGTERM)


def test_interrupted_pipeline_is_not_committed(env):
    # Ctrl-C signals the whole process group, so the sender also reads EOF from the killed writer.
    receiver = start_receiver(env, "-o", "out")
    pipeline = env.spawn_shell(f'cat | "$LOOPCAT" send {HOST} {receiver.port}', stdin=PIPE)
    write_stdin(pipeline, b"data")
    wait_for_size(env, "out.part", 4)
    os.killpg(pipeline.pid, signal.SIGINT)
    expect_failure(receiver, 3, "SIGINT")
    assert read_file(env, "out.part") == b"data"


@for_each_signal
@for_each_side
def test_signal_before_first_connection_is_not_status_0(env, side, signal_number):
    if side == "receiver":
        process = start_receiver(env)
    else:
        process, _ = env.start_client("send")
    process.send_signal(signal_number)
    assert process.wait(TIMEOUT_SECONDS) in (128 + signal_number, -signal_number)
