"""One job in a new interpreter."""

import sys
from pathlib import Path

import msgspec

from caughtby.engine.messages import AnyJob, Site, Suite
from caughtby.worker.servers import process


def main(order: str) -> None:
    site, job, suite = msgspec.msgpack.decode(Path(order).read_bytes(), type=tuple[Site, AnyJob, Suite])
    process.enter(site)
    # Only now import pytest: the project may be one of the packages that pytest needs.
    from caughtby.worker.plugins.jobs import run_job

    run_job(site, job, suite)


if __name__ == "__main__":
    main(sys.argv[1])
