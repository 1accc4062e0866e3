"""A pipe transfer between two namespaces, whose link goes down for less than the default --retry."""
import time

from harness import MIB, PIPE, SANITIZED, make_random_bytes, run_in_thread
from hosts import create_linked_hosts
from streams import write_stdin
from transfers import assert_committed, get_size, parse_summary, wait_for_size

OUTAGE_SECONDS = 12 if SANITIZED else 30


def test_pipe_transfer_continues_after_outage(env):
    data = make_random_bytes(6 * MIB)
    sender_host, receiver_host = create_linked_hosts(env)
    receiver = receiver_host.start("receive", "-v", 7000, stdout=env.open_file("out", "wb")).wait_until_listening()
    sender = sender_host.start("send", "-v", "--buffer", "1M", receiver_host.address, 7000, stdin=PIPE)
    write_stdin(sender, data[: 3 * MIB])
    wait_for_size(env, "out", MIB)
    sender_host.run("ip link set veth0 down")
    write_future = run_in_thread(write_stdin, sender, data[3 * MIB :])
    time.sleep(OUTAGE_SECONDS)
    assert get_size(env, "out") <= 3 * MIB
    assert (sender.poll(), receiver.poll()) == (None, None)
    sender_host.run("ip link set veth0 up")
    wait_for_size(env, "out", len(data))
    write_future.result()
    sender.expect_exit()
    receiver.expect_exit()
    assert_committed(env, data)
    assert parse_summary(sender.read_stderr()).reconnect_count > 0
