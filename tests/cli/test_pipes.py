"""A pipe gives a workload the same input as a file, also when a flag makes a job of it."""

import json

import pytest

FILES = {
    "edges": "1 2\n2 3\n",
    "more": "1\n7\n",
    "points": "0 0\n0 2\n9 0\n",
    "start": "0 0\n9 0\n",
}
JOB_FLAGS = ["", "--timeout 200", "--retries 1", "-n 2 --record record.json"]


@pytest.fixture
def shell(oarlock):
    """Runs a line of bash, in which "$@" is the program."""
    for name, text in FILES.items():
        (oarlock.folder / name).write_text(text)
    return lambda line, code=0: oarlock.run(prefix=["bash", "-c", line, "bash"], code=code)


@pytest.mark.parametrize("flags", JOB_FLAGS)
def test_standard_input_may_be_any_of_the_inputs(shell, flags):
    for line in [
        'cat edges | "$@" graph cc - --vertices more',
        'cat more | "$@" graph cc edges --vertices /dev/stdin',
    ]:
        report = json.loads(shell(f"{line} --json {flags}").stdout)
        assert (report["vertices"], report["edges"]) == (4, 2)
    for line in [
        'cat points | "$@" kmeans - --init start',
        'cat start | "$@" kmeans points --init -',
    ]:
        assert json.loads(shell(f"{line} --json {flags}").stdout)["inertia"] == 2


@pytest.mark.parametrize("flags", [each for each in JOB_FLAGS if "retries" not in each])
def test_process_substitution_serves_for_inputs_and_outputs(shell, folder, flags):
    shell(f'"$@" graph cc <(cat edges) --vertices <(cat more) {flags} -o >(cat >out); wait $!')
    assert (folder / "out").read_text() == "1\t1\n2\t1\n3\t1\n7\t7\n"


def test_a_program_reads_a_substituted_input_unless_it_might_need_it_twice(shell):
    assert shell('"$@" run --input <(cat more) -- cat {input}').stdout == FILES["more"]
    assert "give a file" in shell('"$@" graph cc <(cat edges) --retries 1', code=2).stderr
