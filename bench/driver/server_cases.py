"""Cases in which the load generator drives a server. CPU time is the server's."""
import contextlib
import os
import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .model import CLIENT_CORES, SERVER_CORES, Case, MeasurementWindow, RunConfig, Sample
from .network import ListenAddress
from .processes import ShellProcess, format_command

# Bounded by RLIMIT_NOFILE and by the ephemeral port range.
MAX_CONNECTION_COUNT = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 200, 50_000)
JIT_WARMUP_SECONDS = 2.0


@contextlib.contextmanager
def start_server(
    template: str, config: RunConfig, address: ListenAddress, cores: Sequence[int], **placeholders: object
) -> Iterator[ShellProcess]:
    command = "exec " + format_command(template, config, **address.get_placeholders(), **placeholders)
    # With `use_pipes`, a server that reads stdin does not get EOF.
    with ShellProcess(command, cores, address.command_prefix, use_pipes=True) as server:
        address.wait_until_listening(server)
        yield server


def start_echo_server(
    config: RunConfig, address: ListenAddress, cores: Sequence[int]
) -> contextlib.AbstractContextManager[ShellProcess]:
    """Starts the libuv echo server, so that all clients and relays are measured against the same target."""
    return start_server("{build_directory}/uv_peer echo {host} {port}", config, address, cores)


@dataclass(frozen=True, kw_only=True)
class ServerCase(Case):
    # The next four fields are arguments of the load generator; see load/modes.h.
    mode: str
    connection_count: int
    message_bytes: int = 64
    mode_argument: str = ""
    # Selects Sample.value: "rate", "p50", "p99", or "density" (connections per MiB of RSS growth).
    metric: str = "rate"
    server_cores: Sequence[int] = tuple(SERVER_CORES)
    uses_veth: bool = False

    def get_size(self, config: RunConfig) -> int:
        minimum = min(self.connection_count, 10)
        return config.scale_size(self.connection_count, minimum, MAX_CONNECTION_COUNT)

    def run_round(self, tool: str, config: RunConfig) -> Sample:
        address, target = ListenAddress(config, self.uses_veth), ListenAddress(config)
        template, connection_count = self.commands[tool], self.get_size(config)
        fifo_path = config.temp_directory / "fifo"
        with contextlib.ExitStack() as stack:
            if "{target}" in template:
                stack.enter_context(start_echo_server(config, target, CLIENT_CORES))
            if "{fifo}" in template:
                os.mkfifo(fifo_path)
                stack.callback(os.unlink, fifo_path)
            placeholders = {"target": f"{target.host}:{target.port}", "fifo": fifo_path}
            server = stack.enter_context(start_server(template, config, address, self.server_cores, **placeholders))
            time.sleep(0.1)  # The server may still be initializing after listen().
            if tool == "netty" and self.metric != "density":
                # In "paced" mode, a 50 µs interval sends enough messages to trigger JIT compilation.
                warmup_argument = self.mode_argument and "50"
                self._run_load(server, address, config, min(connection_count, 100), JIT_WARMUP_SECONDS, warmup_argument)
            mode_argument = str(fifo_path) if self.mode == "merge" else self.mode_argument
            sample = self._run_load(server, address, config, connection_count, config.round_seconds, mode_argument)
        return sample

    def _run_load(
        self,
        server: ShellProcess,
        address: ListenAddress,
        config: RunConfig,
        connection_count: int,
        seconds: float,
        mode_argument: str,
    ) -> Sample:
        """Runs the load generator once. load/measurement_window.h describes its stdin and stdout protocol."""
        arguments = f"{self.mode} {address.host} {address.port} {connection_count} {self.message_bytes} {seconds}"
        template = f"exec {{build_directory}}/load {arguments} {{mode_argument}}"
        command = format_command(template, config, mode_argument=mode_argument)
        with ShellProcess(command, CLIENT_CORES, use_pipes=True) as generator:
            generator.read_fields()
            start_rss_mib, start_cpu_seconds = server.get_rss_mib(), server.get_cpu_seconds()
            start_time = time.monotonic()
            generator.write_line()
            operation_count, elapsed_seconds, p50, p99 = map(float, generator.read_fields()[1:])
            window = MeasurementWindow(start_time, time.monotonic())
            cpu_seconds = server.get_cpu_seconds() - start_cpu_seconds
            rss_growth_mib = server.get_rss_mib() - start_rss_mib
            generator.write_line()
            generator.wait_for_exit()
        metrics = {
            "rate": operation_count / elapsed_seconds,
            "p50": p50,
            "p99": p99,
            "density": operation_count / max(rss_growth_mib, 0.1),
        }
        return Sample(metrics[self.metric], int(operation_count), cpu_seconds, window)
