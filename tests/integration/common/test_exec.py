"""The --exec option of connect and listen."""
import os
import re
import signal

import pytest
from harness import (
    HOST,
    LOOPCAT,
    MIB,
    assert_same,
    make_random_bytes,
    receive_bytes,
    receive_line,
    reset_connection,
    run_in_thread,
    wait_until,
)
from streams import (
    assert_reset,
    for_connect_and_listen,
    get_error_lines,
    has_exited,
    receive_until_reset,
    send_eof,
    send_with_eof,
)


def test_command_reads_peer_data_and_sets_exit_status(start_session):
    process, peer = start_session("--exec", "sort; echo warning >&2; exit 7")
    send_with_eof(peer, b"b\na\n")
    assert receive_until_reset(peer) == b"a\nb\n"
    assert process.expect_exit(7) == b""
    assert re.fullmatch("warning\nloopcat: the command .* exited with status 7", "\n".join(get_error_lines(process)))


@pytest.mark.parametrize("command, status", [("kill -TERM $$", 143), ("no-such-program", 127)])
def test_exit_status_follows_shell_convention(env, command, status):
    env.run("connect", "--exec", command, HOST, env.start_server("discard").port, status=status)


@for_connect_and_listen
def test_bulk_data_is_full_duplex(start_session):
    data = make_random_bytes(20 * MIB)
    process, peer = start_session("--exec", "cat")
    run_in_thread(send_with_eof, peer, data)
    assert_same(receive_bytes(peer), data)
    process.expect_exit()


@for_connect_and_listen
def test_output_is_delivered_when_input_is_unread(env, start_session):
    data = make_random_bytes(8 * MIB)
    env.write_file("reply", data)
    process, peer = start_session("--exec", "cat reply")
    send_future = run_in_thread(send_with_eof, peer, bytes(4 * MIB))
    assert_same(receive_bytes(peer), data)
    send_future.result()
    process.expect_exit()


def test_output_of_background_child_is_delivered(env):
    process, peer = env.start_client("connect", "--exec", "exec 3<&0; (cat <&3) & echo first")
    assert receive_line(peer) == b"first\n"
    send_with_eof(peer, b"second\n")
    assert receive_bytes(peer) == b"second\n"
    process.expect_exit()


def test_exits_after_command_without_peer_eof(env):
    process, peer = env.start_client("connect", "--exec", "echo bye")
    process.expect_exit()
    assert receive_bytes(peer) == b"bye\n"


def test_peer_address_is_in_environment(start_session):
    process, peer = start_session(
        "--exec", "echo $LOOPCAT_PEER_HOST $LOOPCAT_PEER_PORT", variables={"LOOPCAT_PEER_HOST": "stale"}
    )
    send_eof(peer)
    assert receive_bytes(peer).decode() == "{} {}\n".format(*peer.getsockname())
    process.expect_exit()


def test_command_inherits_original_limits_signals_and_descriptors(env):
    line = "ulimit -Sn; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    prlimit_command = ["prlimit", "--nofile=200:"]
    server = env.spawn(*prlimit_command, LOOPCAT, "listen", "-k", "--hex-dump", "dump", "--exec", line, HOST, 0)
    output = receive_bytes(env.connect(server.wait_until_listening().port))
    assert output == env.spawn(*prlimit_command, "sh", "-c", line).expect_exit()


@pytest.mark.parametrize("prelude", ["", "trap '' TERM;"])
def test_reset_terminates_command_and_exits_with_status_3(env, prelude):
    process, peer = env.start_client("connect", "--exec", f"{prelude} echo $$; cat > received; exec sleep 100")
    pid = int(receive_line(peer))
    peer.sendall(b"part")
    reset_connection(peer)
    process.expect_exit(3)
    assert has_exited(pid) and (env.directory / "received").read_bytes() == b"part"


def test_signal_resets_peers_and_terminates_commands(env):
    server = env.start_server("listen", "-k", "--exec", "echo $$; exec sleep 100")
    peer = env.connect(server.port)
    pid = int(receive_line(peer))
    server.terminate()
    server.expect_exit()
    assert_reset(peer)
    assert has_exited(pid)


def test_keep_open_runs_commands_concurrently_without_leaks(env):
    server = env.start_server("listen", "-k", "--no-stats", "--exec", "echo $$; cat")
    initial_descriptor_count = server.count_descriptors()
    peers = [env.connect(server.port) for _ in range(30)]
    pids = [int(receive_line(peer)) for peer in peers]
    reset_connection(peers.pop())
    for index, peer in enumerate(reversed(peers)):
        send_with_eof(peer, b"%d" % index)
        assert receive_bytes(peer) == b"%d" % index
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in pids), "the commands to be reaped")
    wait_until(lambda: server.count_descriptors() == initial_descriptor_count, "the descriptors to close")
    assert len(get_error_lines(server)) == 1


def test_rejected_connection_does_not_run_command(env):
    full_server = env.start_server("listen", "-k", "--max-connections", 1, "--exec", "echo >> runs; echo hi; cat")
    assert receive_line(env.connect(full_server.port)) == b"hi\n"
    filtered_server = env.start_server("listen", "-k", "--allow", "192.0.2.0/24", "--exec", "echo >> runs")
    for server in (full_server, filtered_server):
        assert "reset" in env.expect_error("connect", HOST, server.port, status=3)
    assert (env.directory / "runs").read_text() == "\n"


def test_default_bind_address_is_loopback(env):
    server = env.start("listen", "--exec", "true", 0).wait_until_listening()
    assert set(re.findall(r"Listening on (\S+)", server.read_stderr())) <= {"127.0.0.1", "::1"}


@pytest.mark.parametrize("arguments", [["--exec", ""], ["--exec", "cat", "-d"], ["--exec", "cat", "-z"]], ids=str)
def test_invalid_options_exit_with_status_2(env, arguments):
    assert "--exec" in env.expect_error("connect", *arguments, HOST, env.reserve_closed_port(), status=2)


@pytest.mark.parametrize("line", ["exec $LOOPCAT connect --exec '{}' $0", "exec $LOOPCAT connect $0 < <({})"])
def test_signal_to_process_group_resets_peer(env, line):
    """Ctrl-C signals the whole process group, so the input reaches EOF together with the signal."""
    listener = env.create_listener()
    process = env.spawn(
        "bash", "-c", line.format("echo ${BASHPID:-$$}; exec sleep 100"), f"{HOST}:{listener.getsockname()[1]}"
    )
    peer = env.accept(listener)
    producer = int(receive_line(peer))
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    os.killpg(process.pid, signal.SIGTERM)
    wait_until(lambda: has_exited(producer), "the producer to exit")
    process.send_signal(signal.SIGCONT)
    assert_reset(peer)
