"""Packet loss and partitions between two namespaces: the correct exit status in bounded time, never a false 0."""
import pytest
from harness import MIB, PIPE, TIMEOUT_SECONDS, assert_same, make_random_bytes, run_in_thread, wait_until
from hosts import create_linked_hosts
from streams import is_running_after, write_stdin

DATA = make_random_bytes(2 * MIB)
for_tcp_and_tls = pytest.mark.parametrize("tls", [False, True], ids=["tcp", "tls"])


class Transfer:
    """A transfer in progress: connect on one host has delivered DATA to listen on the other."""

    def __init__(self, env, tls, *arguments, sender_arguments=()):
        self.client_host, self.server_host = create_linked_hosts(env)
        self.output_path = env.directory / "out"
        self.receiver = self.server_host.start(
            "listen", *["--tls"] * tls, *arguments, 0, stdout=env.open_file(self.output_path, "wb")
        )
        address = self.server_host.address, self.receiver.wait_until_listening().port
        arguments = [*["--tls", "--insecure"] * tls, *arguments, *sender_arguments]
        self.sender = self.client_host.start("connect", *arguments, *address, stdin=PIPE)
        write_stdin(self.sender, DATA)
        wait_until(lambda: self.output_path.stat().st_size == len(DATA))

    def partition_network(self):
        for host in (self.client_host, self.server_host):
            host.add_filter_rule("meta l4proto tcp drop")

    def send_final_data(self, data):
        return run_in_thread(self.sender.communicate, data)

    def assert_complete(self):
        assert (self.sender.wait(TIMEOUT_SECONDS), self.receiver.wait(TIMEOUT_SECONDS)) == (0, 0)
        assert_same(self.output_path.read_bytes(), DATA * 2)


@for_tcp_and_tls
def test_transfer_completes_despite_packet_loss(env, tls):
    transfer = Transfer(env, tls)
    for host in (transfer.client_host, transfer.server_host):
        host.add_filter_rule("meta l4proto tcp numgen inc mod 30 == 0 counter drop")
    transfer.send_final_data(DATA)
    transfer.assert_complete()
    assert "packets 0 " not in transfer.server_host.run("nft list ruleset")


@for_tcp_and_tls
def test_transfer_completes_after_temporary_partition(env, tls):
    transfer = Transfer(env, tls)
    transfer.partition_network()
    transfer.send_final_data(DATA)
    assert is_running_after(transfer.sender, 0.5)
    transfer.client_host.clear_filter_rules()
    transfer.server_host.clear_filter_rules()
    transfer.assert_complete()


@for_tcp_and_tls
@pytest.mark.parametrize("final_data", [b"one last line\n", DATA], ids=["small", "large"])
def test_permanent_partition_times_out_with_status_3_on_both_sides(env, tls, final_data):
    transfer = Transfer(env, tls, "-w2")
    transfer.partition_network()
    transfer.send_final_data(final_data)
    assert (transfer.sender.wait(TIMEOUT_SECONDS), transfer.receiver.wait(TIMEOUT_SECONDS)) == (3, 3)


@for_tcp_and_tls
@pytest.mark.parametrize("arguments", [[], ["-q0"]])
def test_retransmission_timeout_exits_with_status_3(env, tls, arguments):
    transfer = Transfer(env, tls, sender_arguments=arguments)
    # Time out after 2 retransmissions instead of the default 15 minutes.
    transfer.client_host.run("echo 2 > /proc/sys/net/ipv4/tcp_retries2")
    transfer.partition_network()
    transfer.receiver.kill()
    transfer.send_final_data(b"never acknowledged\n")
    assert transfer.sender.wait(TIMEOUT_SECONDS) == 3
    assert "timed out" in transfer.sender.read_stderr()


@for_tcp_and_tls
def test_peer_killed_during_partition_exits_with_status_3(env, tls):
    transfer = Transfer(env, tls)
    transfer.partition_network()
    transfer.receiver.kill()
    transfer.receiver.wait()
    transfer.client_host.clear_filter_rules()
    transfer.server_host.clear_filter_rules()
    transfer.send_final_data(b"sent after the kill\n")
    assert transfer.sender.wait(TIMEOUT_SECONDS) == 3


def test_lost_acknowledgements_exit_with_status_3(env):
    transfer = Transfer(env, False, sender_arguments=["-q0", "-w2"])
    transfer.client_host.add_filter_rule("meta l4proto tcp drop")
    transfer.send_final_data(b"received but not acknowledged\n")
    assert transfer.sender.wait(TIMEOUT_SECONDS) == 3


def test_idle_timeout_closes_unreachable_client(env):
    client_host, server_host = create_linked_hosts(env)
    server = server_host.start("serve-echo", "-v", "--idle-timeout", "0.5", 7000).wait_until_listening()
    client_host.start(
        "connect", server_host.address, 7000, stdin=env.open_file("/dev/zero"), stdout=env.open_file("/dev/null", "wb")
    )
    server.wait_for_stderr("Connection received")
    client_host.run("ip link set veth0 down")
    server.wait_for_stderr("closed after .*idle")
