"""Writes the dependency graph of Debian's packages as an edge list.

Run it on Debian after `apt-get update`:

    python3 examples/debian_depends.py examples/debian-depends.tsv.gz

There is an edge from each package to every name in its Depends and Pre-Depends, alternatives and
virtual packages included. The same package lists always give the same bytes.
"""

import argparse
import gzip
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

PREAMBLE = """\
# Package dependencies from the Debian archive's index, the work of the Debian project.
package\tdependency
"""

# A name opens the field or follows a comma or a bar; versions and architectures come after it.
NAME = re.compile(r"(?:^|[,|])\s*([a-z0-9][a-z0-9+.-]*)")


def dependencies(index: str) -> Iterator[tuple[str, str]]:
    """Yields (package, dependency) from the paragraphs of a package index."""
    for paragraph in index.strip().split("\n\n"):
        lines = paragraph.replace("\n ", " ").split("\n")
        fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
        for key in ("Depends", "Pre-Depends"):
            for name in NAME.findall(fields.get(key, "")):
                yield fields["Package"], name


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes Debian's dependency graph.")
    parser.add_argument("output", type=Path, help="the .tsv.gz file to write")
    output: Path = parser.parse_args().output

    index = subprocess.check_output(["apt-cache", "dumpavail"], encoding="utf-8", errors="replace")
    edges = sorted(set(dependencies(index)))
    if not edges:
        raise SystemExit("apt knows no packages; run apt-get update first")
    text = PREAMBLE + "".join(f"{package}\t{name}\n" for package, name in edges)
    output.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{output}: {len(edges):,} edges")


if __name__ == "__main__":
    main()
