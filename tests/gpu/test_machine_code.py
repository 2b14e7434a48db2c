"""What the CPU's lanes cannot show: the form that the compiler gives a warp's collectives."""

import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "build"


@pytest.mark.ci
@pytest.mark.cluster
def test_no_collective_takes_all_converged_lanes_for_one_group():
    """A collective starts with BRA.DIV, which for compute capability 9.0 has a predicate only if
    the lanes' masks were compared first. See warp::active()."""
    [tools] = BUILD.glob("tools/cuda-disassembler/**/cu13/bin")
    command = [tools / "cuobjdump", "-sass", "-arch=sm_90", BUILD / "release/lib/oarlock/cuda.so"]
    code = subprocess.check_output(command, env={"PATH": str(tools)}, text=True)
    predicates = re.findall(r"(@!?P\d)?\s+BRA\.DIV", code)
    assert len(predicates) > 100 and all(predicates)
