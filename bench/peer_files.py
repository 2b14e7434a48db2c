"""Writes a graph in the forms that the peers read."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.workspace import Graph


def arc_blocks(graph: Graph) -> Iterator[NDArray[Any]]:
    """Rows of source and target, with each edge in both directions."""
    offsets, targets = graph.array("out_offsets"), graph.array("out_targets")
    for first in range(0, len(offsets) - 1, 2**16):
        bounds = offsets[first : first + 2**16 + 1].astype(np.int64)
        vertices = np.arange(first, first + len(bounds) - 1, dtype=np.uint32)
        yield np.stack([np.repeat(vertices, np.diff(bounds)), targets[bounds[0] : bounds[-1]]], 1)


def gap_file(graph: Graph, weighted: bool) -> Path:
    """The GAP suite's serialised graph: a flag, two counts, offsets, and neighbours."""
    path = graph.path.with_suffix(".wsg" if weighted else ".sg")
    if not path.exists():
        offsets, targets = graph.array("out_offsets"), graph.array("out_targets")
        if weighted:
            targets = np.stack([targets, graph.array("out_weights").astype(np.uint32)], 1)
        with path.open("wb") as file:
            file.write(struct.pack("<?qq", False, len(targets), len(offsets) - 1))
            offsets.tofile(file)
            targets.tofile(file)
    return path


def binary_edge_list(graph: Graph) -> Path:
    path = graph.path.with_suffix(".pairs")
    with path.open("wb") as file:
        for block in arc_blocks(graph):
            block.tofile(file)
    return path


def text_edge_list(graph: Graph) -> Path:
    """Each edge once, in random order and direction, as `source<TAB>target`."""
    path = graph.path.with_suffix(".tsv")
    if path.exists():
        return path
    edges = np.concatenate([block[block[:, 0] <= block[:, 1]] for block in arc_blocks(graph)])
    random = np.random.default_rng(1)
    edges[::2] = edges[::2, ::-1].copy()
    random.shuffle(edges.view(np.uint64).ravel())
    powers = 10 ** np.arange(len(str(graph.info["vertices"])) - 1, -1, -1, dtype=np.uint32)
    with path.open("wb") as file:
        for first in range(0, len(edges), 2**20):
            ids = edges[first : first + 2**20, :, None]
            text = np.zeros((len(ids), 2, len(powers) + 1), np.uint8)
            text[:, :, :-1] = np.where((ids >= powers) | (powers == 1), ids // powers % 10 + 48, 0)
            text[:, :, -1] = list(b"\t\n")
            text[text != 0].tofile(file)
    return path
