"""The benchmark's isolated network: two namespaces joined by a veth pair, with no external route."""
import contextlib
import itertools
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from .model import AVAILABLE_CORES, RunConfig
from .processes import ShellProcess

LOOPBACK_HOST, LOCAL_VETH_HOST, REMOTE_VETH_HOST = "127.0.0.1", "192.0.2.1", "192.0.2.2"
# Its static neighbour entry has an unused MAC address, so the remote end of the veth pair drops its packets.
BLACKHOLE_HOST = "192.0.2.3"
LISTEN_TIMEOUT_SECONDS = 20
# Ports for servers, below the ephemeral range that _NAMESPACE_SETUP_SCRIPT sets.
_server_ports = itertools.cycle(range(1100, 10000))

_NAMESPACE_SETUP_SCRIPT = """
ip link set lo up
# The default may be BBR, whose pacing distorts results on links with no delay.
echo reno > /proc/sys/net/ipv4/tcp_congestion_control
echo 10000 65535 > /proc/sys/net/ipv4/ip_local_port_range
echo 0 > /proc/sys/net/ipv4/tcp_max_tw_buckets
"""


def exec_in_new_namespace(*arguments: str) -> NoReturn:
    """Re-executes this script with `arguments` in a new network namespace."""
    user_options = [] if os.geteuid() == 0 else ["--map-root-user"]
    os.execvp("unshare", ["unshare", "--net", *user_options, sys.executable, sys.argv[0], *arguments])


def is_in_new_namespace() -> bool:
    return subprocess.check_output(["ip", "-oneline", "address"]) == b""


def make_nsenter_prefix(pid: int) -> list[str]:
    return ["nsenter", f"--target={pid}", "--net"]


def run_script(script: str, command_prefix: Sequence[str] = ()) -> None:
    subprocess.run([*command_prefix, "sh", "-ec", script], check=True)


def run_script_in_both_namespaces(script: str, remote_pid: int) -> None:
    run_script(script)
    run_script(script, make_nsenter_prefix(remote_pid))


@contextlib.contextmanager
def create_remote_namespace() -> Iterator[int]:
    """Creates the remote namespace, and configures it and this one. Yields the PID that keeps the remote one alive."""
    with ShellProcess("echo; read -r", AVAILABLE_CORES, ["unshare", "--net"], use_pipes=True) as remote:
        remote.read_fields()  # Waits until unshare has created the namespace.
        run_script_in_both_namespaces(_NAMESPACE_SETUP_SCRIPT, remote.pid)
        yield remote.pid


def configure_link(local_device: str, remote_device: str, remote_pid: int, settings: str = "") -> None:
    """Moves `remote_device` to the remote namespace, and sets both devices up with the `ip link` `settings`."""
    run_script(f"ip link set {remote_device} netns {remote_pid}")
    template = "ip address add {1}/24 dev {0}; ip link set {0} {2} up"
    run_script(template.format(local_device, LOCAL_VETH_HOST, settings))
    run_script(template.format(remote_device, REMOTE_VETH_HOST, settings), make_nsenter_prefix(remote_pid))


@contextlib.contextmanager
def create_veth_link(remote_pid: int) -> Iterator[None]:
    run_script("ip link add name veth0 mtu 1500 type veth peer name veth1 mtu 1500")
    try:
        configure_link("veth0", "veth1", remote_pid)
        run_script(f"ip neighbour add {BLACKHOLE_HOST} lladdr 02:00:00:00:00:03 dev veth0")
        yield
    finally:
        run_script("ip link delete veth0")


class ListenAddress:
    """A host, a unique port and a unique Unix socket path for one server."""

    def __init__(self, config: RunConfig, is_remote: bool = False) -> None:
        self.host = REMOTE_VETH_HOST if is_remote else LOOPBACK_HOST
        self.port = next(_server_ports)
        self.path = config.temp_directory / f"{self.port}.sock"
        self.command_prefix = make_nsenter_prefix(config.remote_namespace_pid) if is_remote else []
        self._proc_net = Path(f"/proc/{config.remote_namespace_pid if is_remote else os.getpid()}/net")

    def get_placeholders(self) -> dict[str, object]:
        return {"host": self.host, "port": self.port, "path": self.path}

    def wait_until_listening(self, server: ShellProcess) -> None:
        """Polls /proc/net instead of connecting, because some servers accept only one connection."""
        unconnected = rf":{self.port:04X} 0+:0000 "
        # 0A is TCP_LISTEN, 07 is TCP_CLOSE (unconnected UDP), and 00010000 is __SO_ACCEPTCON.
        patterns = {"tcp": unconnected + "0A", "udp": unconnected + "07"}
        patterns["unix"] = rf" 00010000 .* {re.escape(str(self.path))}\n"
        deadline = time.monotonic() + LISTEN_TIMEOUT_SECONDS
        while not any(re.search(pattern, (self._proc_net / name).read_text()) for name, pattern in patterns.items()):
            if not server.is_running():
                raise server.make_error("server exited before listening")
            if time.monotonic() > deadline:
                raise server.make_error(f"server did not listen within {LISTEN_TIMEOUT_SECONDS} s")
            time.sleep(0.005)
