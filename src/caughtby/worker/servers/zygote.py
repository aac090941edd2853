"""The process that the fork servers come from. It has pytest and the libraries, but nothing of the project.

It also outlives the controller for a moment, however that ends, to stop every process and remove the
run's folder.
"""

import gc
import os
import select
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import msgspec

from caughtby.engine.messages import Ready, ServerRequest
from caughtby.worker.compat.pytest import import_default_plugins
from caughtby.worker.files.cleanup import remove
from caughtby.worker.plugins.fork_point import serve
from caughtby.worker.servers import process
from caughtby.worker.servers.preload import Preloader
from caughtby.worker.servers.server import Channel
from caughtby.worker.servers.supervisor import end_orphans


def main(control: socket.socket, run_folder: str) -> None:
    process.adopt_orphans()
    import_default_plugins()
    preloader, hangup = Preloader(), select.poll()
    hangup.register(control, select.POLLRDHUP)
    try:
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if not message:
                return
            os.set_inheritable(descriptors[0], False)
            channel = Channel(descriptors[0], descriptors[0])
            request = msgspec.json.decode(channel.read_line(), type=ServerRequest)
            if request.preload:
                preloader.follow(request.site, lambda: not hangup.poll(0))
            gc.freeze()
            if os.fork() == 0:
                control.close()
                _serve(request, channel)
            channel.close()
    except ConnectionError, msgspec.DecodeError:  # the controller died in mid-request
        return
    finally:
        end_orphans()
        remove(run_folder)


def _serve(request: ServerRequest, channel: Channel) -> NoReturn:
    try:
        process.die_with_parent()
        serve(request, channel)
    except BaseException as error:
        with suppress(OSError):
            channel.send(Ready("".join(traceback.format_exception_only(error)).strip()))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
    os._exit(0)
