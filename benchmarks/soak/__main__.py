"""`python -m benchmarks.soak`: memory and disk over simulated weeks, and chores on a full store."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.soak import chores, weeks
from tests.support.backends import Postgres, Redis


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="how long the soak runs")
    parser.add_argument("--postgres", action="store_true", help="on PostgreSQL and Redis")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="haier-soak-")))
        backends, database = {}, None
        if arguments.postgres:
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            backends = {"database": postgres.new_database(), "broker": redis.url}
            database = postgres.new_database()
        print(weeks.run(folder / "weeks", arguments.seconds, backends), end="\n\n", flush=True)
        print(chores.run(folder, database))


main()
