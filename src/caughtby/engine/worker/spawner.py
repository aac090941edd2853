"""The spawn route's server: a new interpreter and a fresh pytest for each job. Works on every platform."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from caughtby.engine.cleanup import remove
from caughtby.engine.protocol import Site
from caughtby.engine.worker.process import adopt_orphans
from caughtby.engine.worker.server import Channel
from caughtby.engine.worker.supervisor import Child, Supervisor


def main() -> None:
    adopt_orphans()
    channel = Channel(0, 1)
    site = msgspec.json.decode(channel.read_line(), type=Site)
    supervisor, order = Supervisor(site, channel.heartbeat), Path(site.folder, "job")
    with suppress(OSError):  # the controller has gone
        for job in channel.jobs():
            order.write_bytes(msgspec.json.encode((site, job)))
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "caughtby.engine.worker.spawned", str(order)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            ) as child:
                channel.send(supervisor.supervise(Child(child.pid, partial(_wait, child)), job))
    remove(site.folder)
    remove(site.temp)


def _wait(child: subprocess.Popen[bytes], seconds: float | None) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return child.wait(seconds)
    return None


if __name__ == "__main__":
    with suppress(msgspec.DecodeError):
        main()
    os._exit(0)
