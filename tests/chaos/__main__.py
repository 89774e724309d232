"""`make chaos`: a fault run on real servers, all on loopback."""

import argparse
import random
import sys

from chaos.run import Run, create_run_directory

parser = argparse.ArgumentParser(
    "chaos", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="fixes the schedule of faults")
parser.add_argument("--seconds", type=int, default=60, help="duration of fault injection")
parser.add_argument(
    "--ids", type=int, default=50_000_000, help="minimum ID count; each needs 8 bytes of disk"
)
parser.add_argument(
    "--width", type=int, default=4, choices=[1, 2, 4, 8, 16, 32], help="workers for each host"
)
parser.add_argument("--zookeeper", default="sound", help="`debian`, or a release that is in build/zookeeper")
parser.add_argument(
    "--slow-rejoin",
    type=int,
    default=0,
    help="seconds that a restarted ZooKeeper stalls after storing an epoch",
)
arguments = parser.parse_args()

print(f"Seed {arguments.seed}.")
with create_run_directory() as directory:
    report = Run(directory, **vars(arguments)).execute()
    print(report)
    if report.problems:
        sys.exit(1)
