"""The cases of bench/transfers: a copy to disk over an emulated link."""
import contextlib
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from . import network
from .formatting import format_byte_count
from .link_tools import PIPE_TOOLS, TOOLS, Tool
from .model import AVAILABLE_CORES, BUILD_DIRECTORY, GIB, KIB, MIB, Case, RoundError, RunConfig, Sample
from .payload_files import assert_files_equal, get_log_file, get_payload_file
from .processes import ShellProcess, Stopwatch, format_command


@dataclass(frozen=True)
class Link:
    megabits_per_second: int
    round_trip_ms: int
    loss_probability: float = 0
    mtu: int = 1500

    @property
    def bytes_per_second(self) -> float:
        return self.megabits_per_second * 1e6 / 8

    def format_summary(self) -> str:
        rate = self.megabits_per_second
        loss = f", {self.loss_probability:.2%} loss" if self.loss_probability else ""
        return f"{f'{rate} Mbit/s' if rate < 1000 else f'{rate / 1000:g} Gbit/s'}, {self.round_trip_ms} ms{loss}"


@contextlib.contextmanager
def create_link(link: Link | None, remote_pid: int) -> Iterator[None]:
    """Joins this namespace to the remote one with `link`, or with a veth pair if it is None."""
    if not link:
        with network.create_veth_link(remote_pid):
            yield
        return
    parameters = [link.megabits_per_second, link.round_trip_ms, link.loss_probability]
    command = shlex.join(map(str, ["exec", BUILD_DIRECTORY / "link_emulator", "tun0", "tun1", *parameters]))
    with ShellProcess(command, AVAILABLE_CORES, use_pipes=True) as emulator:
        emulator.read_fields()  # Waits until both devices exist.
        network.configure_link("tun0", "tun1", remote_pid, f"mtu {link.mtu} txqueuelen 10000")
        yield


@dataclass(frozen=True, kw_only=True)
class LinkCase(Case):
    """`commands` holds the sender commands of `tools`."""

    tools: Mapping[str, Tool]
    link: Link | None
    total_bytes: int
    is_text: bool
    unit: str = "s"

    def get_size(self, config: RunConfig) -> int:
        return self.total_bytes

    def run_round(self, tool: str, config: RunConfig) -> Sample:
        size = self.get_size(config)
        input_path = get_log_file(config, size) if self.is_text else get_payload_file(config, size)
        # croc takes the name of the copy from the source.
        output_path = config.temp_directory / "output" / input_path.name
        address = network.ListenAddress(config, is_remote=True)
        placeholders = address.get_placeholders() | {"input": input_path, "output": output_path}

        def start_command(template: str, is_remote: bool) -> ShellProcess:
            command = format_command("cd {cwd}; " + template, config, cwd=config.temp_directory, **placeholders)
            return ShellProcess(command, AVAILABLE_CORES, address.command_prefix if is_remote else [])

        with contextlib.ExitStack() as stack:
            output_path.parent.mkdir()
            stack.callback(shutil.rmtree, output_path.parent)
            os.sync()
            server = stack.enter_context(start_command(self.tools[tool].server, is_remote=True))
            receiver = stack.enter_context(start_command(self.tools[tool].receiver, is_remote=True))
            address.wait_until_listening(receiver if self.tools[tool].server == Tool.server else server)
            stopwatch = Stopwatch()
            stack.enter_context(start_command(self.commands[tool], is_remote=False)).wait_for_exit()
            receiver.wait_for_exit()
            if not output_path.exists():
                raise RoundError(f"both sides exited with status 0, but {output_path} does not exist")
            with output_path.open("rb") as output:
                os.fsync(output)
            window, cpu_seconds = stopwatch.get_elapsed()
            assert_files_equal(input_path, output_path)
        return Sample(window.seconds, 1, cpu_seconds, window)


def _make_case(name: str, link: Link | None, total_bytes: int, peers: str) -> LinkCase:
    """A `name` that ends with -text sends text, and one that ends with -pipe reads and writes pipes."""
    is_text, uses_pipes = name.endswith("-text"), name.endswith("-pipe")
    tools = {tool: (PIPE_TOOLS if uses_pipes else TOOLS)[tool] for tool in ["loopcat", *peers.split()]}
    data = format_byte_count(total_bytes) + (" of text" if is_text else "") + (" through pipes" if uses_pipes else "")
    return LinkCase(
        name=name,
        summary=f"{data}; {link.format_summary() if link else 'veth pair'}",
        commands={tool: commands.sender for tool, commands in tools.items()},
        tools=tools,
        link=link,
        total_bytes=total_bytes,
        is_text=is_text,
    )


_LONG_LINK = Link(1000, 80, mtu=9000)
_COMPRESSING_PEERS = "zstd-nc rsync-z croc-z"
LINK_CASES = [
    _make_case("long-link", _LONG_LINK, 512 * MIB, "nc socat-tls scp rsync croc"),
    _make_case("long-link-pipe", _LONG_LINK, 512 * MIB, "nc ssh"),
    _make_case("long-link-text", _LONG_LINK, 512 * MIB, _COMPRESSING_PEERS),
    _make_case("short-link", Link(1000, 20, mtu=9000), 512 * MIB, "nc socat-tls scp rsync croc"),
    _make_case("slow-long-link", Link(100, 200), 128 * MIB, "nc scp rsync"),
    _make_case("lossy-link", Link(200, 40, loss_probability=0.0005), 32 * MIB, "nc scp croc"),
    _make_case("slow-link-text", Link(100, 20), 128 * MIB, _COMPRESSING_PEERS),
    _make_case("small-file", _LONG_LINK, KIB, "scp rsync"),
    _make_case("local-link", None, GIB, "socat-tls scp rsync croc"),
    _make_case("local-link-text", None, GIB, f"socat-tls scp {_COMPRESSING_PEERS}"),
]
