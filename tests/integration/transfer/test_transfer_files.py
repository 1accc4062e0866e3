"""-o FILE: resuming from FILE.part, existing files, permissions and the lock."""
import os
import stat

import pytest
from fault_proxy import FaultProxy
from harness import HOST, PIPE, assert_same
from hosts import Host
from transfers import (
    DATA,
    SECOND_PART,
    assert_committed,
    assert_not_committed,
    compute_checksum,
    expect_failure,
    finish_pipe_transfer,
    parse_summary,
    read_file,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
)

CHECKPOINT_INTERVAL_BYTES = 65_536
MAX_OVERHEAD_BYTES = 20_000


def invert_byte(data, index):
    return data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :]


def get_permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "part, matching_bytes",
    [
        pytest.param(b"", 0, id="empty"),
        pytest.param(DATA[:700_001], 700_001, id="prefix"),
        pytest.param(DATA, len(DATA), id="complete"),
        pytest.param(invert_byte(DATA[:900_000], 400_000), 400_000, id="partly-matching"),
        pytest.param(invert_byte(DATA, len(DATA) - 1), len(DATA) - 1, id="last-byte-differs"),
        pytest.param(invert_byte(DATA, 0), 0, id="stale"),
        pytest.param(DATA + b"surplus", len(DATA), id="longer"),
        pytest.param(bytes(2 * len(DATA)), 0, id="longer-and-stale"),
    ],
)
def test_part_file_is_reused_as_far_as_it_matches(env, part, matching_bytes):
    env.write_file("out.part", part)
    receiver = start_receiver(env, "-v", "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    send_file(env, receiver, "--streams", 1, port=proxy.port)
    assert_committed(env, DATA)
    assert proxy.count_client_bytes() < len(DATA) - matching_bytes + CHECKPOINT_INTERVAL_BYTES + MAX_OVERHEAD_BYTES
    assert parse_summary(receiver.read_stderr()).checksum == compute_checksum(DATA)


def test_part_file_survives_a_sender_that_fails_before_its_first_byte(env):
    env.write_file("out.part", DATA[:700_001])
    receiver = start_receiver(env, "-o", "out")
    expect_failure(start_sender(env, receiver.port, "--exec", "exit 127"), 4, "status 127")
    expect_failure(receiver, 3, "status 127")
    assert assert_not_committed(env) == 700_001


def test_empty_pipe_replaces_the_content_of_the_part_file(env):
    env.write_file("out.part", DATA)
    receiver = start_receiver(env, "-o", "out")
    start_sender(env, receiver.port).expect_exit()
    assert_committed(env, b"")


def test_stdin_file_resumes_relative_to_its_offset(env):
    env.write_file("out.part", DATA[:900_000])
    stdin = env.open_input(b"skipped" + DATA)
    stdin.seek(len(b"skipped"))
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    start_sender(env, proxy.port, "--streams", 1, stdin=stdin).expect_exit()
    receiver.expect_exit()
    assert_committed(env, DATA)
    assert proxy.count_client_bytes() < len(DATA) / 2


@pytest.mark.parametrize("data", [b"", b"short"])
@pytest.mark.parametrize("arguments", [[], ["source"]], ids=["pipe", "file"])
def test_shorter_source_replaces_part_file(env, arguments, data):
    env.write_file("out.part", DATA)
    env.write_file("source", data)
    receiver = start_receiver(env, "-o", "out")
    start_sender(env, receiver.port, *arguments, stdin=PIPE).expect_exit(stdin=data)
    receiver.expect_exit()
    assert_committed(env, data)


def test_transfer_resumes_after_both_sides_are_killed(env):
    receiver = start_receiver(env, "-o", "out")
    sender = start_pipe_sender(env, receiver.port, "--streams", 4)
    for process in receiver, sender:
        process.kill()
        process.wait()
    part_bytes = assert_not_committed(env)
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    send_file(env, receiver, "--streams", 1, port=proxy.port)
    assert_committed(env, DATA)
    assert proxy.count_client_bytes() < len(DATA) - part_bytes + MAX_OVERHEAD_BYTES


def test_existing_file_is_status_2_without_overwrite(env):
    env.write_file("out", b"old")
    assert "--overwrite" in env.expect_error("receive", "-o", "out", HOST, 0, status=2)
    assert_committed(env, b"old")


@pytest.mark.parametrize("has_part_file", [False, True])
@pytest.mark.parametrize("permissions", [0o600, 0o775], ids=oct)
def test_overwrite_keeps_file_until_rename_and_copies_permissions(env, permissions, has_part_file):
    env.write_file("out", b"old").chmod(permissions)
    if has_part_file:
        env.write_file("out.part", b"stale").chmod(0o644)
    receiver = start_receiver(env, "--overwrite", "-o", "out", umask=0o022)
    sender = start_pipe_sender(env, receiver.port)
    assert read_file(env, "out") == b"old"
    assert get_permissions(env.directory / "out.part") == permissions
    finish_pipe_transfer(env, sender, receiver)
    assert get_permissions(env.directory / "out") == permissions


def test_overwrite_keeps_file_after_failure(env):
    env.write_file("out", b"old")
    receiver = start_receiver(env, "--overwrite", "-o", "out")
    start_sender(env, receiver.port, "--exec", "echo new; false").expect_exit(4)
    receiver.expect_exit(3)
    assert read_file(env, "out") == b"old"


@pytest.mark.parametrize("arguments", [[], ["--overwrite"]], ids=str)
def test_new_file_has_permissions_from_umask(env, arguments):
    send_file(env, start_receiver(env, *arguments, "-o", "out", umask=0o027))
    assert get_permissions(env.directory / "out") == 0o640


def test_file_that_appears_during_transfer_is_not_replaced(env):
    receiver = start_receiver(env, "-o", "out")
    sender = start_pipe_sender(env, receiver.port)
    env.write_file("out", b"appeared")
    sender.expect_exit(3, SECOND_PART)
    expect_failure(sender, 3, "exists|appeared")
    expect_failure(receiver, 4, "exists|appeared")
    assert read_file(env, "out") == b"appeared"
    assert_same(read_file(env, "out.part"), DATA)


@pytest.mark.parametrize("arguments", [[], ["--overwrite"]], ids=str)
@pytest.mark.parametrize("name", ["out", "out.part"])
@pytest.mark.parametrize("kind", ["fifo", "directory", "symlink", "dangling-symlink"])
def test_special_file_is_status_2(env, kind, name, arguments):
    path, target = env.directory / name, env.write_file("target", b"old")
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "directory":
        path.mkdir()
    else:
        path.symlink_to(target if kind == "symlink" else "missing")
    assert "> out" in env.expect_error("receive", *arguments, "-o", "out", HOST, 0, status=2)
    assert not stat.S_ISREG(path.lstat().st_mode)
    assert target.read_bytes() == b"old" and not (env.directory / "missing").exists()


def test_device_is_status_2(env):
    host, path = Host(env), env.write_file("out", b"")
    host.run(f"mount --bind /dev/null {path}")
    expect_failure(host.start("receive", "--overwrite", "-o", path, HOST, 0), 2, f"> {path}")


def test_second_receiver_for_part_file_is_status_1(env):
    receiver = start_receiver(env, "-o", "out")
    assert "out.part" in env.expect_error("receive", "-o", "out", HOST, 0, status=1)
    sender = start_pipe_sender(env, receiver.port)
    assert "out.part" in env.expect_error("receive", "--overwrite", "-o", "./out", HOST, 0, status=1)
    finish_pipe_transfer(env, sender, receiver)


def test_receiver_takes_no_name_from_sender(env):
    (env.directory / "output").mkdir()
    send_file(env, start_receiver(env, "-o", "copy", cwd=env.directory / "output"))
    assert os.listdir(env.directory / "output") == ["copy"]


def test_directory_as_source_is_status_2(env):
    (env.directory / "photos").mkdir()
    assert "--exec 'tar -c photos'" in env.expect_error("send", HOST, env.reserve_closed_port(), "photos", status=2)


def test_missing_source_fails_before_connecting(env):
    sender = start_sender(env, env.reserve_closed_port(), "missing")
    expect_failure(sender, 4, "missing: No such file")


def test_missing_output_directory_fails_before_listening(env):
    assert "missing/out" in env.expect_error("receive", "-o", "missing/out", HOST, 0, status=4)
