"""Runs the portable binary in a root directory that contains nothing else."""
import os
import re
import shutil
import sys

import pytest
from harness import HOST, LOOPCAT, PIPE, TestEnvironment
from hosts import Host

# Answers each A query with 127.0.0.1, and any other query with no record.
DNS_SERVER = r"""
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready", flush=True)
while True:
    query, client = server.recvfrom(512)
    is_a_query = query[-4:-2] == b"\0\1"
    header = query[:2] + b"\x81\x80\0\1\0" + bytes([is_a_query]) + bytes(4)
    server.sendto(header + query[12:] + is_a_query * b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1", client)
"""


class EmptyRoot(Host):
    """A private network, and a root directory whose only file is /loopcat."""

    def __init__(self, env):
        super().__init__(env)
        self.directory = env.directory / "root"
        self.directory.mkdir()
        shutil.copy(LOOPCAT, self.directory / "loopcat")

    def start(self, *arguments, **options):
        return self.env.spawn(*self.nsenter_command, "chroot", self.directory, "/loopcat", *arguments, **options)

    def write_etc_file(self, name, text):
        (self.directory / "etc").mkdir(exist_ok=True)
        (self.directory / "etc" / name).write_text(text)

    def start_echo_server(self, *options):
        return self.start("serve-echo", "--threads", 2, *options, HOST, 0).wait_until_listening()

    def assert_echoes(self, *arguments):
        assert self.start("connect", *arguments, stdin=PIPE).expect_exit(stdin=b"hello") == b"hello"


@pytest.fixture
def root(tmp_path):
    with TestEnvironment(tmp_path) as env:
        yield EmptyRoot(env)


def test_binary_is_static_and_position_independent(root):
    headers = root.run(f"readelf --file-header --program-headers --dynamic {LOOPCAT}")
    assert re.search(r"Type:\s+DYN", headers)
    assert "INTERP" not in headers and "NEEDED" not in headers


def test_echo_round_trip(root):
    root.assert_echoes(HOST, root.start_echo_server().port)


def test_closed_stdin_and_stdout_do_not_hide_lost_data(root):
    port = root.start_echo_server().port
    root.start("connect", "-N", HOST, port, preexec_fn=lambda: os.close(0)).expect_exit(0)
    root.start("connect", HOST, port, stdin=PIPE, preexec_fn=lambda: os.close(1)).expect_exit(4, stdin=b"hello")


def test_tls_round_trip(root):
    server = root.start_echo_server("--tls")
    root.assert_echoes("--tls", "--pin", server.wait_for_stderr(r"sha256:\w+")[0], HOST, server.port)


def test_hosts_file_is_used_whatever_nsswitch_conf_lists(root):
    root.write_etc_file("hosts", f"{HOST} echo.test\n")
    root.write_etc_file("nsswitch.conf", "hosts: mdns4_minimal [UNAVAIL=return] files\n")
    root.assert_echoes("echo.test", root.start_echo_server().port)


def test_name_is_resolved_through_dns(root):
    dns_server = root.env.spawn(*root.nsenter_command, sys.executable, "-c", DNS_SERVER)
    assert dns_server.stdout.readline() == b"ready\n"
    root.assert_echoes("echo.test", root.start_echo_server().port)
