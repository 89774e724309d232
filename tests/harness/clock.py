"""A wall clock for child processes that a test can step and freeze, through libfaketime."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path


def _find_libfaketime():
    for library in Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"):
        return str(library)
    raise FileNotFoundError("libfaketime is not installed: run `make setup`")


def remove_faketime_files(pid):
    """Removes the /dev/shm files that libfaketime leaks for a process that was killed or that ran `exec`."""
    for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
        Path("/dev/shm", name).unlink(missing_ok=True)


class Clock:
    """Children with `clock.env` in their environment see each change at their next clock read.

    Their monotonic clock is not faked, as on a real machine; the JVM hangs otherwise. Python's
    `time.sleep` fails under libfaketime 0.9.10, so such a child waits with `select.select([], [], [], s)`.
    """

    def __init__(self, directory, offset=0.0):
        self.file = Path(directory) / "faketime"
        self.env = {
            "LD_PRELOAD": f"{_find_libfaketime()} {os.environ.get('LD_PRELOAD', '')}".strip(),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "TZ": "UTC",
        }
        self.set_offset(offset)

    def now(self):
        """Returns the children's wall clock time in Unix seconds."""
        return time.time() + self._offset if self._frozen is None else self._frozen

    def set_offset(self, seconds):
        """Runs the clock at real time plus `seconds`."""
        self._offset, self._frozen = seconds, None
        self._write(f"{seconds:+.6f}")

    def set(self, unix_seconds):
        """Runs the clock from `unix_seconds`."""
        self.set_offset(unix_seconds - time.time())

    def freeze(self, unix_seconds=None):
        """Stops the clock at `unix_seconds`, by default at its current time."""
        self._frozen = self.now() if unix_seconds is None else unix_seconds
        self._write(datetime.fromtimestamp(self._frozen, UTC).strftime("%Y-%m-%d %H:%M:%S.%f"))

    def unfreeze(self):
        """Runs the clock from the time at which it was frozen."""
        self.set(self.now())

    def step(self, seconds):
        """Adds `seconds`, which may be negative. A frozen clock stays frozen."""
        if self._frozen is None:
            self.set_offset(self._offset + seconds)
        else:
            self.freeze(self._frozen + seconds)

    def _write(self, text):
        temporary_file = self.file.with_suffix(".new")
        temporary_file.write_text(text + "\n")
        temporary_file.replace(self.file)
