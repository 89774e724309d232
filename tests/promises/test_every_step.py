"""A process is stopped before each of its file operations in turn, while other processes continue."""

import itertools
import os

import pytest

from drivers.remote import DRIVER_DIRECTORY, Command
from harness.assertions import assert_distinct
from promises.support import IDS_PER_TICK, clear_directory, freeze_clock

NEXT_ARGUMENTS = ["next", "--worker=7", "-n", 2 * IDS_PER_TICK]


def start_and_stop_at(step, host, arguments):
    """Returns the command, stopped before file operation number `step`, or None if it made fewer."""
    preload = f"LD_PRELOAD={DRIVER_DIRECTORY / 'stop_at_call.so'} {host.env['LD_PRELOAD']}"
    command = Command(host, *arguments, prefix=["env", preload, f"STOP_AT_CALL={step}"])
    state = os.waitid(os.P_PID, command.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return command if state.si_code == os.CLD_STOPPED else None


def prepare_first_start(host):
    return NEXT_ARGUMENTS, []


def prepare_renewal(host):
    earlier = Command(host, *NEXT_ARGUMENTS).read_ids()
    host.clock.step(2)
    return NEXT_ARGUMENTS, [earlier]


def prepare_sequence(host):
    return ["sequence", "next", "orders", "--start=1", f"--store=file://{host.state_dir}", "-n", 100], []


@pytest.mark.parametrize(
    ("prepare", "fault"),
    [
        *itertools.product(
            [prepare_first_start, prepare_renewal], ["stop", "kill", "stop, and lose the host file"]
        ),
        *itertools.product([prepare_sequence], ["stop", "kill"]),
    ],
)
def test_no_step_blocks_others_or_causes_a_duplicate(new_host, prepare, fault):
    for step in itertools.count(1):
        host = freeze_clock(new_host(offset=0))
        arguments, batches = prepare(host)
        if not (stopped_command := start_and_stop_at(step, host, arguments)):
            break
        if fault == "kill":
            stopped_command.kill()
        elif fault != "stop":
            clear_directory(host.runtime_dir)
        batches.append(Command(host, *arguments).read_ids())
        if fault != "kill":
            stopped_command.resume()
            batches.append(stopped_command.read_ids())
        host.reboot()
        assert_distinct(*batches, Command(host, *arguments).read_ids())
        host.kill()
    assert step > 10, "the file operations were not intercepted"
