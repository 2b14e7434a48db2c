"""Reads and writes graph datasets as docs/formats.md describes them, with no help from Oarlock."""

import json
import os
import struct
import sys
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import numpy as np


def load(dataset):
    """The attributes and the arrays."""
    manifest = json.loads((dataset / "manifest.json").read_text())
    arrays = {}
    for name, entry in manifest["arrays"].items():
        arrays[name] = np.load(dataset / entry["file"])
        assert arrays[name].dtype == np.dtype(entry["type"])
        assert list(arrays[name].shape) == entry["shape"]
        assert len(np.load(dataset / entry["checksums"])) == -(-arrays[name].nbytes // 4096)
    return manifest["attributes"], arrays


def decode_page(page, first_vertex, vertex_bytes):
    """Yields each arc's source and target, as vertex numbers."""
    blocks, _, *widths, least_gap = struct.unpack_from("<HH4Bq", page)
    directory = [struct.unpack_from("<3H", page, 16 + 6 * block) for block in range(blocks + 1)]
    for block in range(blocks):
        (vertex, arc, at), (end_vertex, end_arc, end) = directory[block : block + 2]
        vertices, arcs = end_vertex - vertex, end_arc - arc
        if arcs == 0:
            continue
        target = int.from_bytes(page[at : at + vertex_bytes], "little") - 1
        at += vertex_bytes
        starts = [0, *page[at : at + vertices - 1], arcs]
        at += vertices - 1
        selectors = int.from_bytes(page[at : at + (arcs + 3) // 4], "little")
        codes = int.from_bytes(page[at + (arcs + 3) // 4 : end], "little")
        for own in range(vertices):
            for _ in range(starts[own], starts[own + 1]):
                kind = selectors & 3
                gap = (codes & (1 << widths[kind]) - 1) + (least_gap if kind == 3 else 1)
                selectors >>= 2
                codes >>= widths[kind]
                target = (target + gap) % 2 ** (8 * vertex_bytes)
                yield first_vertex + vertex + own, target


def decode(info, arrays, direction="out"):
    """Rows of source and target, as vertex numbers, in the order of the weights."""
    arcs = []
    index = arrays[f"{direction}_index"].tolist()
    for page, (vertices, first_arc) in zip(arrays[f"{direction}_pages"], index, strict=False):
        assert first_arc == len(arcs)
        arcs += decode_page(page.tobytes(), vertices >> 16, info["vertex_bytes"])
    assert index[-1] == [info["vertices"] << 16, len(arcs)]
    return np.array(arcs, np.int64).reshape(-1, 2)


def ids_of(info, arrays):
    """For each place."""
    if info["ids"] != "text":
        return arrays["ids"] if "ids" in arrays else info["first_id"] + np.arange(info["vertices"])
    text, bounds = arrays["id_text"].tobytes(), arrays["id_offsets"].tolist()
    return np.array([text[a:b].decode() for a, b in zip(bounds, bounds[1:], strict=False)], object)


def stored_arcs(dataset, direction="out", values=None):
    """Rows of two ids in their order, and with `values` also that array in the same order."""
    info, arrays = load(dataset)
    arcs = decode(info, arrays, direction)
    places = arrays["places"][arcs] if "places" in arrays else arcs
    order = np.lexsort(places.T[::-1])
    rows = ids_of(info, arrays)[places[order]]
    return (rows, arrays[f"{direction}_{values}"][order]) if values else rows


def crc_table():
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * np.uint32(0x82F63B78)
    return table


def crc32c(rows):
    """Of each row of bytes."""
    table, crc = crc_table(), np.full(len(rows), 0xFFFFFFFF, np.uint32)
    for column in rows.T if len(rows) else ():
        crc = table[(crc ^ column) & 255] ^ crc >> 8
    return ~crc


def save_padded(path, array):
    header = str({"descr": array.dtype.str, "fortran_order": False, "shape": array.shape})
    path.write_bytes(
        b"\x93NUMPY\1\0\xf6\x0f" + header.ljust(4085).encode() + b"\n" + array.tobytes()
    )


def write_version_1(dataset, attributes, arrays, generation="0123456789abcdef"):
    dataset.mkdir()
    entries = {}
    for name, array in arrays.items():
        data = np.frombuffer(array.tobytes(), np.uint8)
        whole, rest = np.split(data, [len(data) // 4096 * 4096])
        sums = [crc32c(whole.reshape(-1, 4096)), *([crc32c(rest[None])] if len(rest) else [])]
        save_padded(dataset / f"{name}.{generation}.npy", array)
        save_padded(dataset / f"{name}.{generation}.crc.npy", np.concatenate(sums))
        entries[name] = {
            "file": f"{name}.{generation}.npy",
            "type": array.dtype.str[1:],
            "shape": array.shape,
            "encoding": "plain",
            "checksums": f"{name}.{generation}.crc.npy",
            "block_bytes": 4096,
        }
    manifest = {"format": "oarlock", "kind": "graph", "version": 1, "generation": generation}
    manifest |= {"attributes": attributes, "arrays": entries}
    text = np.frombuffer(json.dumps(manifest, separators=(",", ":")).encode(), np.uint8)
    manifest["checksum"] = f"{crc32c(text[None])[0]:08x}"
    (dataset / "manifest.json").write_text(json.dumps(manifest))


def edges_for(order, directed, side=150):
    """Distinct seeded rows of source and target, for which the import chooses that order."""
    random = np.random.default_rng(1)
    if order == "degree":
        edges = (random.random((2 * side**2, 2)) ** 4 * 2 * side**2).astype(np.int64)
        edges = random.permutation(2 * side**2)[edges]
    else:
        grid = np.arange(side**2).reshape(side, side)
        if order == "neighbourhood":
            grid = random.permutation(side**2)[grid]
        across = np.stack([grid[:, :-1].ravel(), grid[:, 1:].ravel()], 1)
        down = np.stack([grid[1:].ravel(), grid[:-1].ravel()], 1)
        edges = np.concatenate([across, down, [[5, 5]]])
    return np.unique(edges if directed else np.sort(edges), axis=0)


def peak_bytes(oarlock, *args):
    """A child inherits its parent's peak, so a small interpreter starts the program."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    result = oarlock.run(*args, prefix=[sys.executable, "-S", "-c", measure])
    return int(result.stdout.split()[-1]) * 1024


def process_with_open(pattern):
    """The id of one that has such a file open, or None."""
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with suppress(OSError):
            if fnmatch(os.readlink(link), pattern):
                return int(link.parts[2])
    return None
