"""A user's algorithm, built against an installation, in memory, beyond memory and on ranks."""

import subprocess

import numpy as np
import pytest

VERTICES = 20_000
SHARE = 0.1


@pytest.fixture(scope="module")
def edges():
    drawn = np.random.default_rng(1).random((2, 400_000)) ** np.array([[1], [3]])
    return np.unique((drawn * VERTICES).astype(int), axis=1)


def expected_rounds(edges):
    needs = np.bincount(edges[0], minlength=VERTICES)
    rounds = np.where(np.arange(VERTICES) == 0, 0, -1)
    while True:
        losses = np.bincount(edges[0][rounds[edges[1]] >= 0], minlength=VERTICES)
        failing = (rounds < 0) & (losses > 0) & (losses >= SHARE * needs)
        if not failing.any():
            return rounds
        rounds[failing] = rounds.max() + 1


@pytest.mark.parametrize(
    "flags", [None, ["--memory=1M"], ["-n", 3, "--memory=3M"]], ids=["memory", "storage", "ranks"]
)
def test_it_agrees_with_numpy(oarlock, examples, edges, flags):
    np.savetxt(oarlock.folder / "g.tsv", edges.T, fmt="%d")
    words = [examples / "cascade", "g.tsv", "0", str(SHARE), "rounds.tsv"]
    if flags is None:
        subprocess.run(words, cwd=oarlock.folder, env=oarlock.env, check=True)
    else:
        oarlock.run("graph", "import", "g.tsv", "g.oar")
        oarlock.run("run", *flags, "--", words[0], "g.oar", *words[2:])
    expected = expected_rounds(edges)
    assert expected.max() > 2
    written = np.loadtxt(oarlock.folder / "rounds.tsv", dtype=int)
    assert np.array_equal(written, np.stack([np.arange(VERTICES), expected], axis=1))


def test_too_small_a_budget_is_named(oarlock, examples, edges):
    np.savetxt(oarlock.folder / "g.tsv", edges.T, fmt="%d")
    oarlock.run("graph", "import", "g.tsv", "g.oar")
    words = [examples / "cascade", "g.oar", 0, SHARE, "rounds.tsv"]
    result = oarlock.run("run", "--memory=500K", "--", *words, code=1)
    assert "a budget of 500.0 KiB is too small" in result.stderr
    assert not (oarlock.folder / "rounds.tsv").exists()
