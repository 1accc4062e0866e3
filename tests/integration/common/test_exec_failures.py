"""--exec when the command or the connection fails, and the limits of -k."""
import fcntl
import os
import signal
import termios
from pathlib import Path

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
    wait_until,
)
from hosts import Host
from streams import (
    assert_reset,
    has_exited,
    is_idle_for,
    open_terminal,
    receive_until_reset,
    send_eof,
    send_until_blocked,
    send_with_eof,
)

DATA = make_random_bytes(8 * MIB)
with_and_without_k = pytest.mark.parametrize("keep_open", [[], ["-k"]], ids=["one", "-k"])


@pytest.mark.parametrize(
    "final_command, status",
    [("exit 1", 1), ("kill -9 $$", 137), ("exec >&-; sleep 0.3; exit 5", 5), ("sleep 100 & exit 6", 6)],
)
def test_failed_command_resets_peer_after_output(env, final_command, status):
    env.write_file("reply", DATA)
    process, peer = env.start_client("connect", "--exec", f"cat reply; {final_command}")
    assert_same(receive_until_reset(peer), DATA)
    process.expect_exit(status)


def test_keep_open_logs_status_and_resets_only_on_failure(env):
    server = env.start_server("listen", "-k", "--exec", 'read line; echo part; eval "$line"')
    failing, masked = env.connect(server.port), env.connect(server.port)
    send_with_eof(failing, b"(exit 9)\n")
    send_with_eof(masked, b"(exit 9) || true\n")
    assert receive_until_reset(failing) == receive_bytes(masked) == b"part\n"
    server.wait_for_stderr("exited with status 9")


def test_failed_command_fails_tls_client_on_unix_socket(env, pki):
    env.start(
        "listen", "-v", *pki.get_identity_options(), "--exec", "printf part; false", "-U", "s"
    ).wait_until_listening()
    assert env.run("connect", *pki.trust_options, "-U", "s", status=3) == b"part"


@pytest.mark.parametrize("shutdown", [[], ["-N"]], ids=str)
def test_half_close_does_not_wait_indefinitely_for_exit_status(env, shutdown):
    process, peer = env.start_client("connect", *shutdown, "--exec", "echo all; exec >&-; cat > received")
    assert receive_bytes(peer) == b"all\n"
    send_with_eof(peer, b"reply")
    process.expect_exit()
    assert (env.directory / "received").read_bytes() == b"reply"


@with_and_without_k
def test_reset_terminates_every_descendant(env, keep_open):
    background = ["sleep 100", "setsid sleep 100", "timeout 100 sleep 100", "(trap '' TERM; exec setsid sleep 100)"]
    command = "".join(f"{line} & echo $!; " for line in background) + "(sleep 100 & echo $!); wait"
    server = env.start_server("listen", *keep_open, "--exec", command)
    peer = env.connect(server.port)
    pids = [int(receive_line(peer)) for _ in range(len(background) + 1)]
    reset_connection(peer)
    server.wait_for_stderr("loopcat: .* reset")
    assert all(map(has_exited, pids))


def test_failed_command_leaves_detached_job_running(env):
    process, peer = env.start_client("connect", "--exec", "sleep 100 > /dev/null & echo $!; exit 1")
    env.callback(os.kill, pid := int(receive_until_reset(peer)), signal.SIGKILL)
    process.expect_exit(1)
    assert not has_exited(pid)


def test_reset_does_not_terminate_descendants_of_other_commands(env):
    server = env.start_server("listen", "-k", "--exec", "(sleep 100 & echo $!); cat")
    peers = [env.connect(server.port) for _ in range(2)]
    pids = [int(receive_line(peer)) for peer in peers]
    reset_connection(peers[0])
    server.wait_for_stderr("loopcat: .* reset")
    assert [has_exited(pid) for pid in pids] == [True, False]
    server.terminate()
    server.expect_exit()
    assert has_exited(pids[1])


def test_child_inherited_across_exec_is_not_terminated(env):
    listener = env.create_listener()
    line = f"sleep 100 >&- & echo $!; exec $LOOPCAT connect --exec 'echo ready; cat' {HOST} {listener.getsockname()[1]}"
    process = env.spawn_shell(line)
    env.callback(os.kill, pid := int(process.stdout.readline()), signal.SIGKILL)
    receive_line(peer := env.accept(listener))
    reset_connection(peer)
    process.expect_exit(3)
    assert not has_exited(pid)


def test_sigkill_also_kills_shell(env):
    process, peer = env.start_client("connect", "--exec", "echo $$; exec sleep 100")
    pid = int(receive_line(peer))
    process.kill()
    wait_until(lambda: has_exited(pid), "the shell to exit")


def test_reset_is_detected_while_command_is_not_reading(env):
    process, peer = env.start_client("connect", "--exec", "exec sleep 100")
    send_until_blocked(peer, DATA * 8)
    reset_connection(peer)
    process.expect_exit(3)


def test_command_can_read_controlling_terminal(env):
    master, terminal = open_terminal(env)
    options = {"stdin": terminal, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    process, peer = env.start_client("connect", "--exec", "read answer < /dev/tty; echo $answer", **options)
    master.write(b"secret\n")
    assert receive_bytes(peer) == b"secret\n"
    send_eof(peer)
    process.expect_exit()


def test_timeout_breaks_deadlock_with_peer(env):
    port = env.start_server("serve-echo").port
    assert "-w" in env.expect_error("connect", "-w", "0.5", "--exec", "head -c 300M /dev/zero", HOST, port, status=3)


def test_missing_pidfd_open_is_reported_before_command_runs(env):
    port = env.start_server("discard").port
    process = env.start_with_fault("pidfd_open:error=ENOSYS", "connect", "--exec", "touch ran", HOST, port)
    process.expect_exit(1)
    assert "Linux 5.3" in process.read_stderr() and not (env.directory / "ran").exists()


def test_max_connections_counts_command_that_outlives_connection(env):
    os.mkfifo(env.directory / "release")
    server = env.start_server("listen", "-kN", "--max-connections", 1, "--exec", "echo hi; exec <&- >&-; : < release")
    send_eof(first := env.connect(server.port))
    assert receive_bytes(first) == b"hi\n"
    wait_until(lambda: env.get_stats(server)["connections_open"] == 0, "the connection to close")
    assert env.run("connect", HOST, server.port, status=3) == b""
    env.open_file("release", "wb")
    wait_until(lambda: env.start("connect", HOST, server.port).communicate()[0] == b"hi\n", "the slot to be free")


def test_clients_beyond_1024_commands_wait_in_backlog(env):
    env.raise_descriptor_limit()
    server = env.start_server("listen", "-k", "--exec", "echo; read line")
    served = [env.connect(server.port) for _ in range(1024)]
    assert all(receive_line(peer) for peer in served)
    waiting = env.connect(server.port)
    assert is_idle_for(waiting)
    send_with_eof(served.pop(), b"\n")
    assert receive_line(waiting) == b"\n"
    server.terminate()
    server.expect_exit()
    assert_reset(served[0])


def test_pid_1_reaps_orphans(env):
    namespace = [*Host(env).nsenter_command, "unshare", "--pid", "--fork", "--mount-proc"]
    outer = env.spawn(*namespace, LOOPCAT, "listen", "-k", "--exec", "true & true & echo done", HOST, 0)
    port = outer.wait_until_listening().port
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    client = env.spawn(*namespace[:-4], LOOPCAT, "connect", HOST, port)
    assert client.expect_exit() == b"done\n"
    wait_until(lambda: not Path(f"/proc/{pid}/task/{pid}/children").read_text(), "the orphans to be reaped")
