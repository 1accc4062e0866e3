"""Test hosts: private network and mount namespaces, from which nothing can reach a real network."""
import subprocess

import pytest
from harness import LOOPCAT, PIPE


class Host:
    """A network and mount namespace, in the user namespace of `sibling` if one is given."""

    def __init__(self, env, sibling=None):
        self.env = env
        unshare_command = [*sibling.nsenter_command, "unshare"] if sibling else ["unshare", "--map-root-user"]
        holder = env.spawn(
            *unshare_command, "--net", "--mount", "sh", "-c", "ip link set lo up && echo ready && cat", stdin=PIPE
        )
        if holder.stdout.readline() != b"ready\n":
            pytest.skip(f"cannot create a network namespace: {holder.read_stderr()}")
        self.pid = holder.pid
        self.nsenter_command = [
            "nsenter",
            f"--target={self.pid}",
            "--preserve-credentials",
            "-U",
            "-n",
            "-m",
            f"-w{env.directory}",
        ]

    def run(self, script):
        return subprocess.run([*self.nsenter_command, "sh", "-ec", script], check=True, stdout=PIPE, text=True).stdout

    def start(self, *arguments, **options):
        return self.env.spawn(*self.nsenter_command, LOOPCAT, *arguments, **options)

    def start_with_fault(self, fault, *arguments, **options):
        return self.env.start_with_fault(fault, *arguments, command_prefix=self.nsenter_command, **options)

    def replace_file(self, path, text):
        source = self.env.write_file(f"{self.pid}{path}".replace("/", "-"), text.encode())
        self.run(f"mount --bind {source} {path}")

    def set_hosts_file(self, hosts):
        """Replaces /etc/hosts with `hosts`, and disables DNS."""
        self.replace_file("/etc/hosts", hosts)
        self.replace_file("/etc/nsswitch.conf", "hosts: files\nservices: files\n")

    def drop_dns_queries(self):
        self.replace_file("/etc/nsswitch.conf", "hosts: dns\n")
        self.replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
        self.add_filter_rule("udp dport 53 drop")

    def add_filter_rule(self, rule):
        """Adds the nftables `rule` to the input chain."""
        self.run("nft add table inet t; nft 'add chain inet t in { type filter hook input priority 0; }'")
        self.run(f"nft 'add rule inet t in {rule}'")

    def clear_filter_rules(self):
        self.run("nft delete table inet t")


def create_linked_hosts(env):
    """Returns two hosts joined by a veth pair, each with an `address` attribute."""
    client_host = Host(env)
    server_host = Host(env, sibling=client_host)
    client_host.run(f"ip link add veth0 type veth peer name veth0 netns {server_host.pid}")
    for index, host in enumerate((client_host, server_host), 1):
        host.address = f"192.0.2.{index}"
        host.run(f"ip address add {host.address}/24 dev veth0; ip link set veth0 gso_max_segs 1 up")
    return client_host, server_host
