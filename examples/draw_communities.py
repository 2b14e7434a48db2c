"""Draws a graph's largest communities, each with its most central members.

python examples/draw_communities.py EDGES COMMUNITIES CENTRALITY PICTURE

The first three are outputs of `oarlock graph`, with tabs. It needs matplotlib.
"""

import csv
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

import matplotlib.pyplot as plt

SHOWN = 10
NAMED = 3


def rows(path: str) -> Iterator[list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        yield from csv.reader(file, delimiter="\t")


def main(edges: str, communities: str, centrality: str, picture: str) -> None:
    community = {vertex: label for vertex, label in rows(communities)}
    sizes = dict(Counter(community.values()).most_common(SHOWN))
    members = defaultdict(list)
    for vertex, _ in sorted(rows(centrality), key=lambda row: -float(row[1])):
        members[community[vertex]].append(vertex)
    between = Counter(frozenset((community[row[0]], community[row[1]])) for row in rows(edges))
    links = {pair: count for pair, count in between.items() if len(pair & sizes.keys()) == 2}

    turn = 2 * math.pi / len(sizes)
    place = {label: (math.sin(at * turn), math.cos(at * turn)) for at, label in enumerate(sizes)}
    figure, axes = plt.subplots(figsize=(10, 8))
    for pair, count in links.items():
        width = 12 * count / max(links.values())
        axes.plot(*zip(*(place[end] for end in pair), strict=True), c="0.75", lw=width, zorder=1)
    for number, (label, size) in enumerate(sizes.items()):
        x, y = place[label]
        axes.scatter(x, y, 3500 * size / max(sizes.values()), f"C{number}", zorder=2)
        text = "\n".join([f"{size:,} members", *members[label][:NAMED]])
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        axes.text(1.25 * x, 1.42 * y, text, ha=side, va="center", parse_math=False)
    axes.set(xlim=(-2, 2), ylim=(-1.65, 1.65))
    axes.axis("off")
    figure.savefig(picture, dpi=90, bbox_inches="tight")


if __name__ == "__main__":
    main(*sys.argv[1:])
