"""Child processes that never outlive the test run."""

import contextlib
import itertools
import json
import os
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness.clock import remove_faketime_files

#: The longest wait for a child's reply or exit. It detects a hang, and is far above any expected latency.
REPLY_TIMEOUT_S = 90

# The kernel sends the parent-death signal when the spawning thread exits, so one long-lived thread spawns all.
_spawner = ThreadPoolExecutor(1, "harness-spawner")
_path_counter = itertools.count()


def spawn(command, user=None, **popen):
    """Starts `command` in a new process group. The kernel kills it if this process exits."""
    prefix = ["setpriv", "--pdeathsig=KILL"]
    if user:
        prefix += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    command = [*prefix, *map(str, command)]
    return _spawner.submit(subprocess.Popen, command, start_new_session=True, **popen).result()


class Process:
    """Sends signals to the process group of `self.process`, which `spawn` returned."""

    process = None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def signal(self, number):
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def kill(self):
        """Sends SIGKILL and waits for the exit."""
        self.signal(signal.SIGKILL)
        if self.process:
            self.process.wait()

    def pause(self):
        """Sends SIGSTOP and waits until the process has stopped. Its connections stay open."""
        self.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self):
        self.signal(signal.SIGCONT)


class Failure(Exception):
    """An error that a child reported. `kind` is rimeid's error kind, or else the exception's class name."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind, self.message = kind, message


class Child(Process):
    """A process on a `Host` that answers each request line on stdin with one reply line on stdout.

    Requests and replies are JSON, unless a subclass overrides `encode_request` and `decode_reply`.
    `host.kill()` kills it.
    """

    def __init__(self, host, command, **popen):
        self.host, self._unread = host, b""
        self._stderr_path = self.create_path("stderr")
        with self._stderr_path.open("w") as stderr:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            self.process = spawn(command, **{"env": host.env, "cwd": host.dir, "bufsize": 0} | pipes | popen)
        self._poller = select.poll()
        if self.process.stdout:
            self._poller.register(self.process.stdout, select.POLLIN)
        host.children.append(self)

    def create_path(self, prefix):
        """Returns an unused path in the host's directory."""
        return self.host.dir / f"{prefix}-{next(_path_counter)}"

    def encode_request(self, request):
        return json.dumps(request)

    def decode_reply(self, line):
        """Returns the reply's value, or raises `Failure`."""
        reply = json.loads(line)
        if "kind" in reply:
            raise Failure(**reply)
        return reply["value"]

    def run(self, *request, **options):
        """Sends a request, and returns the value of its reply."""
        self.send(*request, **options)
        return self.receive()

    def send(self, *request, **options):
        """Sends a request without waiting for the reply, so that several children can work concurrently."""
        # `receive` reports a child that has exited.
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{self.encode_request(*request, **options)}\n".encode())

    def receive(self):
        """Waits for the reply to the oldest unanswered request, and returns its value."""
        chunks = [self._unread]
        while b"\n" not in chunks[-1]:
            if not self._poller.poll(REPLY_TIMEOUT_S * 1000):
                raise TimeoutError(f"no reply from {self.process.args} in {REPLY_TIMEOUT_S} s:\n{self.log}")
            if not (chunk := self.process.stdout.read(1 << 16)):
                raise ChildProcessError(
                    f"{self.process.args} exited with status {self.process.wait()}:\n{self.log}"
                )
            chunks.append(chunk)
        line, _, self._unread = b"".join(chunks).partition(b"\n")
        return self.decode_reply(line.decode())

    @property
    def has_reply(self):
        """Whether a reply has begun to arrive."""
        return bool(self._unread or self._poller.poll(0))

    def get_failure(self, *request):
        """Runs a request, and returns its `Failure`, or None if it succeeded. For use with `wait_until`."""
        try:
            self.run(*request)
        except Failure as failure:
            return failure

    @property
    def log(self):
        """Standard error so far, which includes rimeid's warnings."""
        return self._stderr_path.read_text()

    def exit(self):
        """Closes stdin, waits for the process to exit, and returns its exit status."""
        self.process.stdin.close()
        return self.process.wait(REPLY_TIMEOUT_S)

    def kill(self):
        super().kill()
        remove_faketime_files(self.process.pid)
        for pipe in filter(None, [self.process.stdin, self.process.stdout]):
            pipe.close()
