"""The server of the spawn route, which starts a new interpreter for each job. It works on every platform."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from caughtby.engine.messages import AnyJob, BareJob, PlainJob, Ready, Route, Site
from caughtby.project import borrowing
from caughtby.worker.files.cleanup import remove
from caughtby.worker.servers import process
from caughtby.worker.servers.server import Channel, Server
from caughtby.worker.servers.supervisor import Child


def main(site: Site, channel: Channel) -> None:
    server = Server(site, Route.SPAWN, channel)
    for job in server.jobs():
        with _start(server, job) as child:
            if not server.report_on(job, Child(child.pid, partial(_wait, child))):
                return


def _start(server: Server, job: AnyJob) -> subprocess.Popen[bytes]:
    site, order = server.site, Path(server.site.folder, "job")
    order.write_bytes(msgspec.msgpack.encode((site, job, server.suite)))
    command, environment = ["caughtby.worker.servers.spawned", str(order)], dict(os.environ)
    if isinstance(job, PlainJob):
        command = ["pytest", "-p", "caughtby.worker.plugins.plain", f"--caughtby-job={order}"]
        command, environment = command + process.pytest_args(site), environment | process.variables(site)
    elif isinstance(job, BareJob):
        command = ["pytest", *process.pytest_args(site), "-rfE", "--color=no"]
        command += ["--maxfail=0", "--continue-on-collection-errors"]  # to name all that fail
        wanted = environment | process.variables(site) | job.variables
        environment = {name: value for name, value in wanted.items() if value is not None}

    def set_up() -> None:
        process.die_with_parent()
        server.confine()

    with open(process.open_output(site), "wb") as output:
        return subprocess.Popen(
            borrowing.command(*command),
            cwd=site.tree,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=set_up if sys.platform == "linux" else None,
        )


def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return child.wait(seconds)
    return None


if __name__ == "__main__":
    line = Channel(0, 1)
    with suppress(msgspec.DecodeError, ConnectionError):  # the controller has gone
        own = msgspec.json.decode(line.read_line(), type=Site)
        try:
            main(own, line)
        except OSError as error:
            line.send(Ready(str(error)))
        finally:
            remove(own.folder)
    os._exit(0)
