"""The `rimeid` command."""

import signal
import sys

from ._rimeid import _run_command


def main() -> int:
    """Run the command with this process's arguments and return its exit status."""
    # Python's own handler would defer SIGINT until the native code returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
