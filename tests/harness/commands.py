"""Runs commands to completion."""

import subprocess


def run_process(*command, expected_status=0, **options):
    """Runs `command`, asserts its exit status, and returns the `CompletedProcess` with its output as text."""
    result = subprocess.run(list(map(str, command)), check=False, capture_output=True, text=True, **options)
    assert result.returncode == expected_status, (
        f"{command} exited with status {result.returncode}, expected {expected_status}:\n"
        f"{result.stdout[-20_000:]}{result.stderr[-20_000:]}"
    )
    return result


def run_command(*command, **options):
    """Like `run_process`, but returns only standard output."""
    return run_process(*command, **options).stdout
