"""Writes the results of `bench/run --json` between the markers of a Markdown page, and an SVG chart next to it."""
import argparse
import sys
from pathlib import Path

from .chart import render_chart
from .formatting import format_syscall_count, format_value
from .model import BENCH_DIRECTORY
from .results import CaseResult, RunResult

BEGIN_MARKER, END_MARKER = "<!-- bench/report: begin -->", "<!-- bench/report: end -->"
DEFAULT_PAGE = BENCH_DIRECTORY.parent / "docs/performance.md"


def format_table_row(result: CaseResult, with_profile: bool) -> list[str]:
    def format_median(tool: str) -> str:
        return format_value(result.rounds[tool].median_value, result.unit) if tool in result.rounds else "failed"

    cells = [f"`{result.name}`", result.summary, format_median("loopcat")]
    if result.is_comparable():
        peer = result.get_best_peer()
        cells.append(f"{format_median(peer)} ({peer})")
        cells += [f"{result.get_speed_ratio():.2f}×", f"{result.get_cpu_ratio():.2f}×"]
    else:
        cells += ["", "", ""]
    if with_profile:
        profile = result.profile
        cells += [f"{profile.own_share:.0%}", format_syscall_count(profile, result.unit)] if profile else ["", ""]
    return cells


def format_section(run: RunResult, chart_name: str) -> str:
    with_profile = any(result.profile for result in run.results)
    headings = ["Case", "Workload", "loopcat", "Best peer", "Speed", "CPU"]
    headings += ["CPU in binary", "System calls"] if with_profile else []
    rows = [headings, ["---"] * 2 + ["--:"] * (len(headings) - 2)]
    rows += [format_table_row(result, with_profile) for result in run.results]
    paragraphs = [
        f"`{run.command}` measured {run.version} on {run.machine}.",
        f"![The speed and CPU ratios of the table below]({chart_name})",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    if failures := [f"{tool} in `{result.name}`" for result in run.results for tool in result.failures]:
        paragraphs.append(f"Omitted because they failed: {', '.join(failures)}.")
    return "\n\n".join(paragraphs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/report", description=__doc__)
    parser.add_argument("json", type=Path, help="a result file from bench/run --json")
    parser.add_argument("--page", type=Path, default=DEFAULT_PAGE, help="default: %(default)s")
    options = parser.parse_args()
    try:
        run, page = RunResult.load_json(options.json), options.page.read_text()
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"bench/report: cannot read {options.json} or {options.page}: {error}")
    prefix, _, remainder = page.partition(BEGIN_MARKER)
    _, end_marker, suffix = remainder.partition(END_MARKER)
    if not end_marker:
        sys.exit(f"bench/report: markers not found in {options.page}; expected {BEGIN_MARKER} and then {END_MARKER}")
    chart_path = options.page.with_suffix(".svg")
    chart_path.write_text(render_chart([result for result in run.results if result.is_comparable()]))
    options.page.write_text(f"{prefix}{BEGIN_MARKER}\n\n{format_section(run, chart_path.name)}\n\n{END_MARKER}{suffix}")
