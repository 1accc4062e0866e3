"""Benchmarks loopcat against other tools (its peers) in isolated network namespaces.

The client and the server are each pinned to one core. "speed" is loopcat's result relative to the best peer's, and
"CPU" is the lowest CPU time per operation of any peer divided by loopcat's. Both use medians; above 1, loopcat is
better. The exit status is 1 if loopcat fails in any round, for example by delivering incorrect data.
"""
import argparse
import contextlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from . import entry_point, network, prerequisites
from .cases import CASES
from .formatting import format_result_lines
from .measure import measure_case
from .model import RunConfig
from .results import RunResult

CASE_NAMES = [case.name for case in CASES]


def parse_positive_float(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 600:
            return float(text)
    raise argparse.ArgumentTypeError(f"invalid value '{text}'; expected a number above 0 and at most 600")


def parse_arguments() -> argparse.Namespace:
    parser = entry_point.create_parser("bench/run", __doc__, CASES)
    add = parser.add_argument
    add("--seconds", type=parse_positive_float, default=1.0, help="duration of a server round; default: %(default)s")
    add("--scale", type=parse_positive_float, default=1.0, metavar="FACTOR", help="multiply each case's size by FACTOR")
    add("--baseline", type=Path, metavar="FILE", help="compare CPU time per operation with an earlier --json FILE")
    add("--profile", action="store_true", help="report CPU time in the binary and system call counts; requires root")
    add("--json", type=Path, metavar="FILE", help="save the results for bench/report or --baseline")
    options = entry_point.parse_arguments(parser, CASES)
    if options.baseline and not options.baseline.is_file():
        parser.error(f"--baseline: {options.baseline} is not a file")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: {options.json.parent} is not a directory")
    if options.profile and not shutil.which("perf"):
        parser.error("--profile requires perf (Debian package linux-perf)")
    return options


def describe_command(options: argparse.Namespace) -> str:
    """Returns the command that repeats the run, without machine-specific paths."""
    arguments = ["bench/run", "--rounds", str(options.rounds), "--seconds", f"{options.seconds:g}"]
    arguments += ["--scale", f"{options.scale:g}"] if options.scale != 1 else []
    arguments += ["--peers", ",".join(options.peers)] if options.peers else []
    arguments += ["--profile"] if options.profile else []
    return shlex.join(arguments + (options.cases if options.cases != CASE_NAMES else []))


def run_cases(options: argparse.Namespace, config: RunConfig) -> RunResult:
    version = subprocess.check_output([config.binary, "--version"], text=True).strip()
    run = RunResult(describe_command(options), version, prerequisites.describe_machine())
    baseline_results = RunResult.load_json(options.baseline).results if options.baseline else []
    baseline_by_name = {result.name: result for result in baseline_results}
    for case in CASES:
        if case.name in options.cases:
            run.results.append(measure_case(case, config, options.rounds, options.peers, options.profile))
            print(*format_result_lines(run.results[-1], baseline_by_name.get(case.name)), sep="\n", flush=True)
            if options.json:
                run.save_json(options.json)
    return run


def main() -> None:
    options = parse_arguments()
    with (
        entry_point.prepare_run(options, "all", options.seconds, options.scale) as config,
        network.create_veth_link(config.remote_namespace_pid),
    ):
        run = run_cases(options, config)
    if failed_cases := [result.name for result in run.results if {"loopcat", "--profile"} & result.failures.keys()]:
        sys.exit("bench/run: failed cases: " + " ".join(failed_cases))
