"""Fails if a JUnit report holds a test skipped for any reason but a missing GPU or peer."""

import re
import sys
from xml.etree import ElementTree

EXCUSED = re.compile(r"no GPU|benchmark peer")


def main(report: str) -> int:
    failures = 0
    for case in ElementTree.parse(report).iter("testcase"):
        skipped = case.find("skipped")
        if skipped is None:
            continue
        # pytest gives the reason as the message, and CTest within the test's output.
        reason = f"{skipped.get('message', '')} {case.findtext('system-out', '')}"
        if not EXCUSED.search(reason):
            print(f"{case.get('name')} may not skip in CI: {reason}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
