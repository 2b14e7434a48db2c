"""Runs a command of the driver: in this process, or as a job if its flags ask for one."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from oarlock import _flags, _native

_URI = re.compile(r"(?!\.)[A-Za-z0-9+.-]+:/")
_PROCESS_FLAGS = ("threads", "memory", "quiet", "force")
_LOCAL_VALUES = {"ranks": (1,), "on": ("local",), "device": ("auto", "cpu"), "profile": (False,)}
_JOB_FLAGS = _flags.JobFlags.__annotations__.keys() - _PROCESS_FLAGS

_native.use_own_python(sys.executable or "", Path(__file__).parents[1])


def needs_job(flags: Mapping[str, object], locations: Iterable[object]) -> bool:
    """Ranks, clusters, GPUs, URIs and whatever watches a job are the launcher's business."""
    given = (name for name in flags.keys() & _JOB_FLAGS if flags[name] is not None)
    return any(flags[name] not in _LOCAL_VALUES.get(name, ()) for name in given) or any(
        isinstance(location, str) and _URI.match(location) for location in locations
    )


def run_job(
    command: Sequence[str], inputs: Sequence[str], flags: Mapping[str, object]
) -> dict[str, Any]:
    from oarlock import _jobs

    return _jobs.run_job([*command, *inputs, *_flags.words_for(flags)])


def run(
    command: Sequence[str], inputs: Sequence[str], flags: Mapping[str, object]
) -> dict[str, Any]:
    """Returns what `--json` would print."""
    if needs_job(flags, [*inputs, flags.get("init"), flags.get("vertices")]):
        return run_job(command, inputs, flags)
    own = _flags.keywords_for({name: flags[name] for name in flags if name not in _JOB_FLAGS})
    return dict(json.loads(_native.run_command(list(command), list(map(os.fsencode, inputs)), own)))
