"""A plugin for NetworkX's own tests, which counts those that have run an algorithm of Oarlock's.

Some tests search thousands of tiny graphs, each of which takes milliseconds to convert. After the
first few the backend declines, and NetworkX does the rest.
"""

from collections import Counter

from oarlock import Graph, _networkx

MOST_CALLS = 40
counts = Counter()
run, can_run = Graph._run, _networkx.can_run


def counted_run(*arguments):
    counts["calls"] += 1
    return run(*arguments)


Graph._run = counted_run
_networkx.can_run = lambda *call: counts["calls"] < MOST_CALLS and can_run(*call)


def pytest_runtest_logreport(report):
    if counts.pop("calls", 0) and report.when == "call":
        counts[report.outcome] += 1


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"on Oarlock: {counts['passed']} passed, {counts['failed']} failed")
