"""The `oarlock` command of an installed package, which becomes the program itself."""

import os
import signal
import sys

from oarlock._jobs import PROGRAM, environment


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
