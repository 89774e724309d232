"""One run: faults under load, recovery, and the check."""

import contextlib
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from chaos import checker, faults
from chaos.fleet import GENERATORS, KINDS, Fleet
from drivers.remote import LANGUAGES, ROOT

#: No phase has a deadline, which a slow machine could miss. It fails after this long with no progress.
PROGRESS_TIMEOUT_S = 90


class Progress:
    """Tracks the maximum of a value that must keep increasing."""

    def __init__(self, get_value):
        self.get_value, self.max_value, self.last_progress_time = get_value, get_value(), time.monotonic()

    def is_stalled(self):
        if (now := self.get_value()) > self.max_value:
            self.max_value, self.last_progress_time = now, time.monotonic()
        return time.monotonic() - self.last_progress_time > PROGRESS_TIMEOUT_S

    def wait_for(self, target):
        while not self.is_stalled() and self.max_value < target:
            time.sleep(0.05)
        return self.max_value >= target


@contextlib.contextmanager
def create_run_directory():
    """A directory for a run, which is removed only if the block ends without an exception."""
    directory = Path(tempfile.mkdtemp(prefix="chaos-", dir=ROOT / "build"))
    print(f"IDs, logs and the servers' data go to {directory}, which is kept if the run fails.", flush=True)
    yield directory
    shutil.rmtree(directory)


@dataclass
class Report:
    seed: int
    time_scale: int = 1
    faults: Counter = field(default_factory=Counter)
    errors: Counter = field(default_factory=Counter)
    seconds: dict = field(default_factory=dict)
    check_result: checker.CheckResult = None
    problems: list = field(default_factory=list)

    def __str__(self):
        def format_counter(counter):
            return ", ".join(f"{name} {count:,}" for name, count in sorted(counter.items()))

        counts = self.check_result.counts
        table = [["", *KINDS, "all"]]
        for name, languages in [*((language, [language]) for language in LANGUAGES), ("all", LANGUAGES)]:
            row = [sum(counts[language, kind] for language in languages) for kind in KINDS]
            table.append([name, *(f"{count:,}" for count in [*row, sum(row)])])
        return "\n".join(
            [
                *(f"{name:7}" + "".join(f"{cell:>16}" for cell in cells) for name, *cells in table),
                f"{self.faults.total()} faults: {format_counter(self.faults)}",
                f"Failed calls: {format_counter(self.errors)}",
                f"Workers that passed to another host: {self.check_result.handovers}",
                "Seconds: " + ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in self.seconds.items()),
                *[f"The machine is slow: durations were scaled {self.time_scale}-fold"]
                * (self.time_scale > 1),
                *self.problems[:30],
                f"Seed {self.seed}: "
                + ("FAILED" if self.problems else "no ID was repeated, and all recovered"),
            ]
        )

    @contextlib.contextmanager
    def measure_phase(self, phase):
        start_time = time.monotonic()
        yield
        self.seconds[phase] = time.monotonic() - start_time


class Run:
    """Spreads at least `ids` IDs over `seconds` of faults, or longer if the machine needs it."""

    def __init__(self, directory, seed, seconds, ids, width, zookeeper="sound", slow_rejoin=0):
        self.directory, self.seconds, self.ids, self.width = directory, seconds, ids, width
        self.zookeeper, self.slow_rejoin = zookeeper, slow_rejoin
        self.report = Report(seed)
        self.fleet = self.start_time = None

    def execute(self):
        report = self.report
        with contextlib.ExitStack() as stack:
            with report.measure_phase("start"):
                self.fleet = fleet = Fleet(
                    stack, self.directory, report.seed, self.width, self.zookeeper, self.get_max_batch_size
                )
                report.time_scale = fleet.time_scale
                for node in fleet.ensemble.nodes:
                    node.at_epoch = self.slow_rejoin
                for client in fleet.clients:
                    client.start()
                started = Progress(lambda: sum(client.received_count > 0 for client in fleet.clients))
                if not started.wait_for(len(fleet.clients)):
                    report.problems += [
                        f"{c} did not start: {c.last_error}" for c in fleet.clients if not c.received_count
                    ]
            with report.measure_phase("faults"):
                self.inject_faults()
            with report.measure_phase("recovery"):
                self.recover()
        with report.measure_phase("check"):
            report.check_result = checker.check_directory(fleet.ids)
        report.problems[:0] = report.check_result.problems
        for client in fleet.clients:
            report.errors += client.errors
            report.problems += client.problems
        read = report.check_result.counts.total()
        if read < max(fleet.received_count, self.ids):
            report.problems.append(
                f"{self.ids} IDs were expected, {fleet.received_count} taken and {read} read"
            )
        return report

    def get_elapsed_s(self):
        """In the schedule's seconds, which are longer on a slow machine."""
        return (time.monotonic() - self.start_time) / self.fleet.time_scale if self.start_time else 0

    def get_max_batch_size(self):
        """Grows while the fleet is behind its target rate, but not after `self.seconds`."""
        behind = (
            self.ids * min(self.get_elapsed_s(), self.seconds) / (0.9 * self.seconds)
            - self.fleet.received_count
        )
        return 2000 if self.fleet.faults_ended else int(min(max(behind / 4, 2000), 20_000_000))

    def log(self, line):
        """With the time of day, as in the servers' logs."""
        with (self.directory / "faults.log").open("a") as log:
            print(datetime.now().astimezone().time().isoformat("milliseconds"), line, file=log)

    def inject_faults(self):
        """Continues after `self.seconds` until there are enough IDs and a call has failed, or progress stops."""
        self.start_time, active_faults = time.monotonic(), []
        id_progress = Progress(lambda: min(self.fleet.received_count, self.ids))
        for second, fault, target, run, begins in faults.generate_schedule(self.fleet):
            stalled = id_progress.is_stalled()
            has_store_error = any(client.errors["StoreUnavailable"] for client in self.fleet.clients)
            if second > self.seconds and (stalled or (has_store_error and id_progress.max_value == self.ids)):
                break
            time.sleep(max(0, second - self.get_elapsed_s()) * self.fleet.time_scale)
            self.log(f"{second:8.2f} {'begin' if begins else 'end':5} {fault}: {target}")
            next(run, None)
            self.report.faults[fault] += begins
            (active_faults.append if begins else active_faults.remove)(run)
        for run in active_faults:
            next(run, None)

    def recover(self):
        """With the faults over and the spare host gone, every generator must recover automatically."""
        fleet = self.fleet
        *sites, spare = fleet.sites
        for client in spare.clients:
            client.kill(permanently=True)
        for site in sites:
            site.host.clock.set_offset(0)
        for server in fleet.all_servers:
            if not server.running:
                self.report.problems.append(
                    f"{type(server).__name__} ended:\n{server.log.read_text()[-2000:]}"
                )
        fleet.faults_ended = True
        clients = [client for site in sites for client in site.clients]
        recovered = Progress(lambda: sum(len(client.recovered) for client in clients))
        if not recovered.wait_for(len(clients) * len(GENERATORS)):
            stuck = [client for client in clients if client.recovered != set(GENERATORS)]
            self.report.problems += [f"{client} did not recover: {client.last_error}" for client in stuck]
