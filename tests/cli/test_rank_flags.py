"""The driver writes its ranks' command line from plain options, and must lose none of them."""

import re
import shlex

import pytest

# The launcher passes these on in a form of its own.
REWRITTEN = {"--help", "--device", "--gpu-memory"}
# Each excludes one of the others.
LEFT_OUT = [{"--sources", "--tolerance"}, {"--source", "--iterations"}]
VALUES = {"N": "7", "X": "0.125"}


def own_flags(oarlock, command, choice):
    """Each flag that --help shows above the job options, with a value that is not its default."""
    text = oarlock.run(*command, "--help").stdout.split("Job options:")[0]
    for name, shown in re.findall(r"^  (?:-\w,)?(--[\w-]+)(?: (\S+))?", text, re.MULTILINE):
        if name in REWRITTEN or (command[0] == "graph" and name in LEFT_OUT[choice]):
            continue
        if "|" in shown:
            yield [name, [word for word in shown.split("|") if word != "auto"][choice]]
        elif shown:
            yield [name, VALUES.get(shown, f"my {name[2:]}")]
        else:
            yield [name]


@pytest.mark.parametrize("choice", [0, -1])
@pytest.mark.parametrize(
    "command", ["graph bfs", "graph pagerank", "graph import first", "kmeans", "table query"]
)
def test_every_flag_of_a_workload_reaches_the_ranks_of_its_job(oarlock, command, choice):
    flags = list(own_flags(oarlock, command.split(), choice))
    (oarlock.folder / "my sources").touch()
    # A dry run refuses it.
    flags.remove(["--json"])
    assert len(flags) > 15
    given = [word for flag in flags for word in flag]
    plan = oarlock.run(*command.split(), "input", *given, "--dry-run").stdout
    words = shlex.split(plan.split("each rank ")[1])
    for flag in flags:
        assert flag[0] in words
        assert words[words.index(flag[0]) :][: len(flag)] == flag
