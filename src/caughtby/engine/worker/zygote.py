"""Holds pytest and the project's libraries, but nothing of the project, and forks the servers.

It also outlives the controller for a moment, however that ends, to stop every process and remove the
scratch files.
"""

import gc
import os
import select
import socket
import sys
import traceback
from importlib import import_module
from typing import NoReturn

import msgspec
from _pytest.config import default_plugins

from caughtby.engine.cleanup import remove
from caughtby.engine.protocol import Fork, Route
from caughtby.engine.worker import process
from caughtby.engine.worker.host import HostSession
from caughtby.engine.worker.importer import ImporterSession
from caughtby.engine.worker.preload import Follower
from caughtby.engine.worker.server import Channel, serve_by_forking
from caughtby.engine.worker.session import Session
from caughtby.engine.worker.supervisor import end_orphans
from caughtby.engine.worker.survey import SurveySession
from caughtby.engine.worker.watched import RecordedSession


def main(control: socket.socket, scratch: list[str]) -> None:
    process.adopt_orphans()
    for name in default_plugins:
        import_module(f"_pytest.{name}")
    follower, hangup = Follower(), select.poll()
    hangup.register(control, select.POLLRDHUP)
    try:
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if not message:
                return
            os.set_inheritable(descriptors[0], False)
            channel = Channel(descriptors[0], descriptors[0])
            request = msgspec.json.decode(channel.read_line(), type=Fork)
            if request.preload:
                follower.follow(request.site, request.preload, lambda: not hangup.poll(0))
            gc.freeze()
            if os.fork() == 0:
                control.close()
                _serve(request, channel, follower)
            channel.close()
    except (ConnectionError, msgspec.DecodeError):  # the controller died in mid-request
        return
    finally:
        end_orphans()
        for folder in scratch:
            remove(folder)


def _serve(request: Fork, channel: Channel, follower: Follower) -> NoReturn:
    try:
        site = request.site
        process.die_with_parent()
        if request.route is Route.SWAP:
            process.enter(site)
            HostSession(site, channel, follower).run()
        if request.configured:
            process.enter(site)
            ImporterSession(site, channel).run()
        if taken := serve_by_forking(site, channel, lambda: None):
            process.enter(site)
            session = (SurveySession if taken[0].survey else RecordedSession if site.probed else Session)(
                site
            )
            session.take(*taken)
            session.run()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
    os._exit(0)
