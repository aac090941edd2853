"""One job in a new interpreter."""

import os
import sys
from pathlib import Path

import msgspec

from caughtby.engine.protocol import Job, Site
from caughtby.engine.worker import process


def main(order: str) -> None:
    site, job = msgspec.json.decode(Path(order).read_bytes(), type=tuple[Site, Job])
    process.die_with_parent()
    process.enter(site)
    journal = os.open(site.journal, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
    # Only now import pytest: the project may be one of the packages that pytest needs.
    from caughtby.engine.worker.session import Session

    kind = Session
    if job.survey:
        from caughtby.engine.worker.survey import SurveySession

        kind = SurveySession
    session = kind(site)
    session.take(job, journal)
    session.run()


if __name__ == "__main__":
    main(sys.argv[1])
