"""A short fault run. `make chaos` makes a longer one."""

import itertools

import pytest

from chaos.fleet import KINDS
from chaos.run import Run, create_run_directory
from drivers.remote import LANGUAGES


# It takes half a minute. The run itself notices a stall, so this limit is only for a harness that hangs.
@pytest.mark.timeout(1800)
def test_a_fleet_under_faults_issues_no_duplicate_and_recovers():
    with create_run_directory() as directory:
        report = Run(directory, seed=1, seconds=20, ids=5_000_000, width=2).execute()
        assert not report.problems, str(report)
        assert all(report.check_result.counts[pair] for pair in itertools.product(LANGUAGES, KINDS)), str(
            report
        )
        assert len(report.faults) == 12
        assert report.errors["StoreUnavailable"], "no fault affected a call"
