"""--exec: after a failure, no process of the command reads EOF and treats partial input as complete."""
import signal

import pytest
from harness import receive_line, reset_connection, wait_until
from streams import has_exited

COMMIT_COMMAND = "echo ready; cat > partial; mv partial final"

with_and_without_k = pytest.mark.parametrize("keep_open", [[], ["-k"]], ids=["one", "-k"])


@with_and_without_k
@pytest.mark.parametrize("failure", ["reset", "SIGINT", "SIGTERM", "SIGHUP"])
def test_command_never_reads_eof_after_failure(env, keep_open, failure):
    server = env.start_server("listen", *keep_open, "--exec", f"trap '' INT TERM HUP; echo $$; {COMMIT_COMMAND}")
    peer = env.connect(server.port)
    pid = int(receive_line(peer))
    peer.sendall(b"part")
    partial = env.directory / "partial"
    wait_until(lambda: partial.exists() and partial.read_bytes() == b"part", "the data to arrive")
    reset_connection(peer) if failure == "reset" else server.send_signal(signal.Signals[failure])
    wait_until(lambda: has_exited(pid), "the command to exit")
    assert not (env.directory / "final").exists()


@pytest.mark.parametrize(
    "command",
    [
        "exec 3>&1; while echo ready >&3; do sleep 0.05; done | cat > partial && mv partial final",
        "setsid -f sh -c 'echo ready; cat > partial && mv partial final'",
    ],
    ids=["pipeline stage", "orphan in new session"],
)
def test_descendant_never_reads_eof_after_failure(env, command):
    server = env.start_server("listen", "-k", "--exec", command)
    receive_line(peer := env.connect(server.port))
    reset_connection(peer)
    server.wait_for_stderr("loopcat: .* failed")
    server.terminate()
    server.expect_exit()
    assert not (env.directory / "final").exists()
