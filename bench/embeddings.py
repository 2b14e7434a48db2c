"""K-means on long rows with many clusters, against faiss and SuperKMeans.

No side's loading is timed. All run the same number of iterations on all points. Oarlock then labels
the points as well, which the peers do not.
"""

import json
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import kmeans, report
from bench.processes import run
from bench.workspace import Workspace

ROWS, COLUMNS, CLUSTERS = 100_000, 768, 1000


def draw(shape: str) -> NDArray[np.float32]:
    """Clustered points lie in 2,000 blobs of unequal sizes, and vary less in later columns."""
    random = np.random.default_rng(1)
    if shape == "uniform":
        return random.random((ROWS, COLUMNS), np.float32)
    middles = random.standard_normal((2 * CLUSTERS, COLUMNS), np.float32)
    chosen = random.choice(len(middles), ROWS, p=random.dirichlet(np.ones(len(middles))))
    points = middles[chosen] + random.standard_normal((ROWS, COLUMNS), np.float32)
    rotation = np.linalg.qr(random.standard_normal((COLUMNS, COLUMNS)))[0]
    spectrum = np.arange(1, COLUMNS + 1)[:, None] ** -0.5
    turned: NDArray[np.float32] = points @ (spectrum * rotation).astype(np.float32)
    return turned


def points_file(folder: Path, shape: str) -> Path:
    path = folder / f"{shape}-{ROWS}x{COLUMNS}.npy"
    if not kmeans.start_of(path).exists():
        points = draw(shape)
        np.save(path, points)
        np.save(kmeans.start_of(path), points[:CLUSTERS])
    return path


def faiss_centres(points: NDArray[Any], iterations: int) -> Any:
    import faiss  # type: ignore[import-not-found, import-untyped, unused-ignore]

    model = faiss.Kmeans(COLUMNS, CLUSTERS, niter=iterations, max_points_per_centroid=ROWS)
    model.train(points, init_centroids=points[:CLUSTERS])
    return model.centroids


def superkmeans_centres(quantizer: str, points: NDArray[Any], iterations: int) -> Any:
    """It takes no start, and draws its own rows."""
    import superkmeans  # type: ignore[import-not-found, import-untyped, unused-ignore]

    model = superkmeans.SuperKMeans(
        CLUSTERS,
        COLUMNS,
        hierarchical=False,
        quantizer=quantizer,
        iters=iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=ROWS,
        early_termination=False,
    )
    return model.train(points)


PEERS = [
    ("faiss", "faiss", faiss_centres, 3),
    ("superkmeans", "SuperKMeans", partial(superkmeans_centres, "f32"), 1),
    ("superkmeans", "SuperKMeans on 8-bit points", partial(superkmeans_centres, "sq8"), 1),
]


def compare(path: Path, shape: str, repeats: int) -> None:
    points, found = np.load(path), path.with_name("centres.npy")
    labels = ["--labels", str(path.with_name("labels.npy")), "--force"]
    own: dict[str, Any] = {}

    def ours() -> float:
        own.update(json.loads(run(kmeans.our_command(path, *labels)).output))
        return float(own["seconds"])

    def theirs(centres_of: Any) -> float:
        began = time.perf_counter()
        centres = centres_of(points, own["iterations"])
        seconds = time.perf_counter() - began
        np.save(found, centres)
        return seconds

    for module, name, centres_of, target in PEERS:
        if find_spec(module) is None:
            report.skipped(shape, f"{module} is not installed")
            continue
        mine, peer = report.medians(repeats, ours, partial(theirs, centres_of))
        inertia = kmeans.inertia_at(path, found) / own["inertia"]
        shown = f"{name} {report.seconds(peer)}, to {inertia:.3f} of our inertia"
        work = f"{shape}, {own['iterations']} iterations"
        report.row(work, report.seconds(mine), shown, peer / mine, at_least=target)


def measure(workspace: Workspace) -> None:
    report.heading(f"K-means of {ROWS:,} x {COLUMNS} into {CLUSTERS:,} clusters")
    for shape in "uniform", "clustered":
        compare(points_file(workspace.folder, shape), shape, workspace.repeats)
