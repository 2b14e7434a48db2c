"""Opens what release 0.2.0 stored, where no test of the format's own part has a fixture of it."""

import json
import os
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_files_of_an_abandoned_job_are_collected(oarlock, folder):
    """The fixture is a copy of a running job's folders. Each rank had written its number."""
    shutil.copytree(FIXTURES / "jobs-v1-abandoned", folder, dirs_exist_ok=True)
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace("PATH", str(folder)))
    [stage] = folder.glob(".oarlock-*")
    # Git keeps no empty folder.
    (stage / "result").mkdir()

    [record] = oarlock.json("status")["jobs"]
    kept = folder / f"out.failed-{record['id']}"
    assert (record["state"], record["output"]) == ("failed", str(kept))
    files = {path.name: path.read_text() for path in kept.glob("ck*")}
    assert files == {"ck.rank0.txt": "0\n", "ck.rank1.txt": "1\n"}
    assert not stage.exists()


def test_a_queued_job_is_found_by_its_submission(oarlock, folder):
    shutil.copytree(FIXTURES / "jobs-v1-queued", folder / "state")
    squeue = folder / "squeue"
    squeue.write_text('#!/bin/sh\ncase "$*" in *--jobs=4711*) echo PENDING main Priority ;; esac\n')
    squeue.chmod(0o755)
    [record] = oarlock.json("status", env={"PATH": f"{folder}:{os.environ['PATH']}"})["jobs"]
    assert (record["state"], record["scheduler_id"], len(record["ranks"])) == ("queued", "4711", 2)


def test_a_profile_keeps_its_stack_samples(oarlock, folder):
    """The script spent a second of CPU time in line 4, in its function `spin`."""
    path = FIXTURES / "profiles-v1/stacks.json"
    functions = oarlock.json("report", path, "--output", "page.html")["functions"]
    [spin] = [function for function in functions if function["language"] == "Python"]
    assert (spin["name"], spin["file"], spin["line"]) == ("spin", "spin.py", 4)
    assert spin["seconds"] == pytest.approx(1, abs=0.05)
    # Only the native call tree has this name.
    assert "Py_RunMain" in (folder / "page.html").read_text()


def test_a_table_remembers_that_its_text_is_dates(oarlock):
    query = ["table", "query", FIXTURES / "table-v1-dates.oar", "--select", "*"]
    assert oarlock.json(*query)["rows"] == [["1/2/24", 1], ["10/2/24", 2], ["3/4/23", 4]]
    refusal = oarlock.run(*query, "--where", "day > '2024-01-01'", code=2).stderr
    assert "cannot be compared with the date" in refusal


def test_a_calibrated_fabric_holds_its_files_and_flags(oarlock):
    """Four servers of Slurm's files were calibrated on an allreduce of 1 GiB that took 40 ms."""
    path = FIXTURES / "fabric-v1/calibrated-file.yaml"
    shown = oarlock.json("fabric", "show", path)
    assert (shown["servers"], shown["hosts"]) == (4, 32)
    assert shown["bisection_bits_per_second"] == 2 * 800e9
    predicted = oarlock.json("fabric", "predict", path, "--traffic", "allreduce:1GiB")
    assert predicted["completion_seconds"] == pytest.approx(0.04, rel=0.05)


def test_a_submission_of_a_later_release_is_refused(oarlock, folder):
    shutil.copytree(FIXTURES / "jobs-v1-queued", folder / "state")
    [path] = folder.glob("state/jobs/*/submission.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "needs a later Oarlock" in oarlock.run("cancel", path.parent.name, code=2).stderr
