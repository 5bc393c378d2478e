"""The ``txnstore`` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself, and would otherwise be followed by a KeyboardInterrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
