"""bench/report generates its table and its chart from the same results."""
import json
import sys
from xml.etree import ElementTree

from harness import PROJECT_DIRECTORY

REPORT_SCRIPT = PROJECT_DIRECTORY / "bench/report"
PAGE = b"Before\n<!-- bench/report: begin -->\nold\n<!-- bench/report: end -->\nAfter\n"


def make_result(name, unit, failures=None, **tools):
    rounds = {tool: {"values": values, "cpus": [cpu]} for tool, (values, cpu) in tools.items()}
    return dict(name=name, summary="What", unit=unit, size=1, rounds=rounds, failures=failures or {}, profile=None)


def run_report(env, *results, page=PAGE, status=0):
    env.write_file(
        "run.json", json.dumps(dict(command="bench/run", version="v", machine="m", results=results)).encode()
    )
    path = env.write_file("page.md", page)
    env.spawn(sys.executable, "-B", REPORT_SCRIPT, "run.json", "--page", path).expect_exit(status)
    return path.read_text()


def test_ratios_compare_medians_with_best_peer(env):
    page = run_report(
        env,
        make_result("rate", "trips/s", loopcat=([1, 300, 900], 1), fast=([200], 8), frugal=([100], 4)),
        make_result("time", "s", loopcat=([0.004], 2), quick=([0.001], 1), slow=([0.008], 1)),
        make_result("broken", "B/s", {"loopcat": "wrong bytes echoed"}, peer=([5], 1)),
    )
    assert page.startswith("Before\n") and page.endswith("-->\nAfter\n") and "old" not in page
    assert "| 300 trips/s | 200 trips/s (fast) | 1.50× | 4.00× |" in page
    assert "| 4.00 ms | 1.00 ms (quick) | 0.25× | 0.50× |" in page
    assert "| failed |" in page and "loopcat in `broken`" in page
    labels = list(ElementTree.parse(env.directory / "page.svg").getroot().itertext())
    assert {"rate", "1.50", "4.00", "time", "0.25", "0.50"} <= set(labels) and "broken" not in labels


def test_page_without_markers_is_unchanged(env):
    assert run_report(env, page=b"Only prose\n", status=1) == "Only prose\n"
