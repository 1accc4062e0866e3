"""Benchmarks `loopcat send` and `receive` against other transfer tools over emulated links. Requires root.

A round lasts from the start of the sender until both sides have exited and the copy is on disk. "speed" is the fastest
peer's median time divided by loopcat's. The exit status is 1 if loopcat fails in any round.
"""
import os
import shlex
import shutil
import sys
from collections.abc import Sequence

from . import entry_point, network, prerequisites
from .formatting import format_duration, format_number, format_value
from .link_cases import LINK_CASES, LinkCase, create_link
from .link_tools import create_credentials
from .measure import measure_case
from .model import RunConfig
from .results import CaseResult

TABLE_HEADER = ["Case", "Data and link", "loopcat", "Rate", "Link share", "Peers", "Speed"]


def measure_link_case(case: LinkCase, config: RunConfig, round_count: int, peers: Sequence[str] | None) -> CaseResult:
    available_peers = [tool for tool in peers or case.commands if not tool.startswith("croc") or shutil.which("croc")]
    with create_link(case.link, config.remote_namespace_pid):
        result = measure_case(case, config, round_count, available_peers, with_profile=False)
    for path in config.temp_directory.glob("payload-*"):
        path.unlink()
    return result


def format_link_share(case: LinkCase, result: CaseResult) -> str:
    if not case.link:
        return "n/a"
    return f"{case.total_bytes / result.rounds['loopcat'].median_value / case.link.bytes_per_second:.0%}"


def format_speed(result: CaseResult) -> str:
    return f"{format_number(result.get_speed_ratio())}x {result.get_best_peer()}" if result.is_comparable() else "n/a"


def format_result_lines(case: LinkCase, result: CaseResult) -> list[str]:
    lines = [f"{case.name}: {case.summary}"]
    for tool, rounds in result.rounds.items():
        rate = format_value(case.total_bytes / rounds.median_value, "B/s")
        lines.append(f"  {tool:16}{format_duration(rounds.median_value):>10}{rate:>16}")
    lines += [f"  {tool:16}FAILED: {message}" for tool, message in result.failures.items()]
    if "loopcat" in result.rounds:
        lines.append(f"  => speed {format_speed(result)}, link share {format_link_share(case, result)}")
    return lines


def format_table_cells(case: LinkCase, result: CaseResult) -> list[str]:
    peers = sorted(result.get_peers(), key=lambda tool: result.rounds[tool].median_value)
    peer_times = [f"{tool} {format_duration(result.rounds[tool].median_value)}" for tool in peers]
    peer_times += [f"{tool} failed" for tool in result.failures if tool != "loopcat"]
    own_cells = ["failed", "n/a", "n/a"]
    if "loopcat" in result.rounds:
        seconds = result.rounds["loopcat"].median_value
        rate = format_value(case.total_bytes / seconds, "B/s")
        own_cells = [format_duration(seconds), rate, format_link_share(case, result)]
    return [f"`{case.name}`", case.summary, *own_cells, ", ".join(peer_times), format_speed(result)]


def format_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(cells)} |" for cells in [TABLE_HEADER, *rows])
    return "\n".join([header, "|---" * len(TABLE_HEADER) + "|", *body])


def main() -> None:
    parser = entry_point.create_parser("bench/transfers", __doc__, LINK_CASES)
    options = entry_point.parse_arguments(parser, LINK_CASES)
    if os.geteuid() != 0:
        parser.error("sshd and the TUN devices require root")
    cases = [case for case in LINK_CASES if case.name in options.cases]
    results = []
    with entry_point.prepare_run(options, "transfers") as config:
        create_credentials(config.temp_directory)
        # Otherwise a tool would start with the slow-start threshold that the previous tool left.
        script = "echo 1 > /proc/sys/net/ipv4/tcp_no_metrics_save"
        network.run_script_in_both_namespaces(script, config.remote_namespace_pid)
        for case in cases:
            results.append(measure_link_case(case, config, options.rounds, options.peers))
            print(*format_result_lines(case, results[-1]), sep="\n", flush=True)
    command = ["bench/transfers", "--rounds", str(options.rounds)]
    command += ["--peers", ",".join(options.peers)] if options.peers else []
    command += options.cases if cases != LINK_CASES else []
    print(f"\nMeasured with `{shlex.join(command)}` on {prerequisites.describe_machine()}.\n")
    print(format_table([format_table_cells(case, result) for case, result in zip(cases, results)]))
    if failed_cases := [result.name for result in results if "loopcat" in result.failures]:
        sys.exit("bench/transfers: failed cases: " + " ".join(failed_cases))
