"""Edge cases of inherited stdin and stdout descriptors."""
import fcntl
import os
import resource
import signal
import socket

import pytest
from harness import HOST, LOOPCAT, MIB, PIPE, SANITIZED, assert_same, make_random_bytes, receive_bytes, run_in_thread
from hosts import Host
from streams import (
    assert_reset,
    for_connect_and_listen,
    get_error_lines,
    open_stream_pair,
    read_exactly,
    send_eof,
    send_with_eof,
    write_stdin,
)

DATA = make_random_bytes(12 * MIB)
SENDFILE_SIZE = 64 * MIB  # Larger than the tail of a file, which is always copied instead of sent with sendfile().


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("kind", ["pipe", "fifo", "socket", "terminal"])
def test_blocked_stdout_does_not_stop_sending_or_change_flags(env, kind, blocking):
    stdin, to_stdin = open_stream_pair(env, kind, "in")
    from_stdout, stdout = open_stream_pair(env, kind, "out")
    for shared in (stdin, stdout):
        os.set_blocking(shared.fileno(), blocking)
    process, peer = env.start_client("connect", stdin=stdin, stdout=stdout)
    run_in_thread(peer.sendall, DATA[: 4 * MIB])
    for _ in range(200):
        os.write(to_stdin.fileno(), b"still sending\n")
        assert receive_bytes(peer, 14) == b"still sending\n"
    assert_same(read_exactly(from_stdout.fileno(), 4 * MIB), DATA[: 4 * MIB])
    assert [not fcntl.fcntl(shared, fcntl.F_GETFL) & os.O_NONBLOCK for shared in (stdin, stdout)] == [blocking] * 2


def test_socket_as_both_stdin_and_stdout_is_half_closed(env, start_session):
    test_side, child_side = open_stream_pair(env, "socket", "both")
    process, peer = start_session(stdin=child_side, stdout=child_side)
    send_with_eof(peer, b"question")
    assert receive_bytes(test_side) == b"question"
    send_with_eof(test_side, b"answer")
    assert receive_bytes(peer) == b"answer"
    process.expect_exit()


def test_stdout_socket_stays_usable_by_parent_script(env):
    reader, writer = open_stream_pair(env, "socket", "out")
    port = env.start_server("serve-echo").port
    script = env.spawn_shell(f"echo one | $LOOPCAT connect {HOST} {port}; echo two", stdout=writer)
    writer.close()
    assert receive_bytes(reader) == b"one\ntwo\n"
    script.expect_exit()


def test_stdout_socket_is_closed_at_peer_eof(env):
    reader, writer = open_stream_pair(env, "socket", "out")
    process, peer = env.start_client("connect", stdin=PIPE, stdout=writer)
    writer.close()
    send_with_eof(peer, b"all")
    assert receive_bytes(reader) == b"all" and process.poll() is None


def test_shared_stdout_offset_causes_no_overwrite(env):
    stdout, size = env.open_file("out", "wb"), 40 * MIB
    sessions = [env.start_client("connect", stdout=stdout) for _ in range(3)]
    for index, (_, peer) in enumerate(sessions):
        run_in_thread(send_with_eof, peer, b"abc"[index : index + 1] * size)
    own_bytes = sum(stdout.write(b"-" * 4096) for _ in range(2000))
    for process, _ in sessions:
        process.expect_exit()
    written = (env.directory / "out").read_bytes()
    assert [written.count(byte) for byte in b"abc-"] == [size, size, size, own_bytes]


@pytest.mark.parametrize("size, new_size", [(SENDFILE_SIZE * 2, 3 * MIB + 1), (40 * MIB, 0), (40 * MIB, 40 * MIB - 1)])
def test_truncated_stdin_file_resets_and_exits_with_status_4(env, size, new_size):
    source = env.open_file("in", "wb")
    source.truncate(size)
    process, peer = env.start_client("connect", stdin=env.open_file("in"))
    receive_bytes(peer, 1)
    source.truncate(new_size)
    assert_reset(peer)
    process.expect_exit(4)
    assert get_error_lines(process) == [f"loopcat: cannot read stdin: the file shrank from {size} to {new_size} bytes"]


def test_socket_never_reuses_closed_stdio_descriptor(env):
    process, peer = env.start_client("connect", "-v", preexec_fn=lambda: os.closerange(0, 3))
    peer.sendall(b"nowhere to go")
    with pytest.raises(ConnectionResetError):
        peer.recv(1)
    process.expect_exit(4)


def test_directory_as_stdin_exits_with_status_4(env):
    directory = os.open(env.directory, os.O_RDONLY)
    env.callback(os.close, directory)
    process, peer = env.start_client("connect", stdin=directory)
    assert_reset(peer)
    process.expect_exit(4)
    assert get_error_lines(process) == ["loopcat: cannot read stdin: Is a directory"]


@pytest.mark.parametrize("path", ["/proc/version", "/sys/class/net/lo/address"])
def test_procfs_and_sysfs_files_are_sent_completely(env, path):
    process, peer = env.start_client("connect", stdin=env.open_file(path))
    assert receive_bytes(peer) == env.open_file(path).read() != b""


@for_connect_and_listen
def test_file_size_limit_exits_with_status_4(env, start_session):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 * MIB, 3 * MIB))

    process, peer = start_session(stdout=env.open_file("out", "wb"), preexec_fn=limit_file_size)
    run_in_thread(peer.sendall, DATA)
    process.expect_exit(4)
    assert get_error_lines(process) == ["loopcat: cannot write stdout: File too large"]
    assert_same((env.directory / "out").read_bytes(), DATA[: 3 * MIB])


@pytest.mark.parametrize("size", [3 * MIB + 1, 12 * MIB])
def test_full_disk_fails_both_sides(env, size):
    host = Host(env)
    host.run("mkdir disk; mount -t tmpfs -o size=3m none disk")
    receiver = host.start(
        "listen", HOST, 0, stdout=env.open_file(f"/proc/{host.pid}/root{env.directory}/disk/out", "wb")
    )
    sender = host.start("connect", HOST, receiver.wait_until_listening().port, stdin=env.open_input(DATA[:size]))
    receiver.expect_exit(4)
    sender.expect_exit(3)
    assert get_error_lines(receiver) == ["loopcat: cannot write stdout: No space left on device"]


@pytest.mark.parametrize("size", [100_000, SENDFILE_SIZE])
def test_overwriting_file_after_exit_does_not_change_sent_data(env, size):
    original = (DATA * 6)[:size]
    process, peer = env.start_client("connect", "-q0", stdin=env.open_input(original))
    received = receive_bytes(peer, size - 30_000)
    process.expect_exit()
    env.open_file("in", "r+b").write(bytes(size))
    assert_same(received + receive_bytes(peer), original)


def send_with_urgent_bytes(sock):
    for start in range(0, len(DATA), MIB):
        sock.sendall(DATA[start : start + MIB - 1])
        sock.sendall(DATA[start + MIB - 1 : start + MIB], socket.MSG_OOB)
    send_eof(sock)


@pytest.mark.parametrize("to_file", [False, True])
def test_urgent_data_is_received_inline(env, start_session, to_file):
    process, peer = start_session(stdout=env.open_file("out", "wb") if to_file else PIPE)
    run_in_thread(send_with_urgent_bytes, peer)
    assert_same(process.expect_exit() or (env.directory / "out").read_bytes(), DATA)


def test_urgent_data_is_echoed(env):
    client = env.connect(env.start_server("serve-echo").port)
    run_in_thread(send_with_urgent_bytes, client)
    assert_same(receive_bytes(client), DATA)


def test_sigterm_terminates_pid_1(env):
    host = Host(env)
    outer = env.spawn(*host.nsenter_command, "unshare", "--pid", "--fork", "--mount-proc", LOOPCAT, "listen", HOST, 0)
    outer.wait_until_listening()
    os.kill(int(env.open_file(f"/proc/{outer.pid}/task/{outer.pid}/children").read()), signal.SIGTERM)
    outer.expect_exit(128 + signal.SIGTERM)


@pytest.mark.skipif(SANITIZED, reason="sanitizers take memory of their own")
def test_memory_does_not_grow_with_stream_size(env, start_session):
    process, peer = start_session(stdin=PIPE)
    data = DATA * 4
    run_in_thread(write_stdin, process, data)
    run_in_thread(peer.sendall, data)
    assert len(receive_bytes(peer, len(data))) == len(process.stdout.read(len(data))) == len(data)
    assert process.get_status_field("VmHWM") < 16 * 1024
