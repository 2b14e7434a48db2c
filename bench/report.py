"""Prints each comparison as a row of a Markdown table, as soon as it is known."""

from collections.abc import Callable
from statistics import median


def medians(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """Interleaves the measures, so that a change in the machine's speed meets them alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [median(column) for column in zip(*rounds, strict=True)]


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Work | Oarlock | Peer | Ratio | Target |\n|---|---|---|---|---|")


def row(
    work: str,
    ours: str,
    peer: str,
    ratio: float,
    at_least: float | None = None,
    at_most: float | None = None,
    lower_bound: bool = False,
) -> None:
    target = ""
    if at_least is not None:
        target = f"at least {at_least:g}: {'met' if ratio >= at_least else '**missed**'}"
    if at_most is not None:
        target = f"at most {at_most:g}: {'met' if ratio <= at_most else '**missed**'}"
    shown = f"{'over ' if lower_bound else ''}{ratio:.2f}"
    print(f"| {work} | {ours} | {peer} | {shown} | {target} |", flush=True)


def amount(
    work: str, ours: float, previous: float | None, unit: str, at_most: float | None
) -> None:
    """For a target on our own figure. The ratio is the previous release's figure to ours."""
    peer, ratio, target = "not run: pass --previous FILE", "", ""
    if previous is not None:
        peer, ratio = f"previous release {previous:.1f}", f"{previous / ours:.2f}"
    if at_most is not None:
        target = f"at most {at_most:g} {unit}: {'met' if ours <= at_most else '**missed**'}"
    print(f"| {work} | {ours:.1f} {unit} | {peer} | {ratio} | {target} |", flush=True)


def skipped(work: str, reason: str) -> None:
    print(f"| {work} | | not run: {reason} | | |", flush=True)


def seconds(value: float) -> str:
    if value < 0.01:
        return f"{value * 1000:.1f} ms"
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def mebibytes(value: float) -> str:
    return f"{value / 2**20:,.0f} MiB"
