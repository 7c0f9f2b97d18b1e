"""A worker process: it performs the requests that arrive on a private socket, until the coordinator ends."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from studyspec.runtime.execution.executors.remote import attempt

_REPORT_SECONDS = 0.1


def main(descriptor: int) -> None:
    threading.Thread(target=_end_with_coordinator, daemon=True).start()
    with Connection(descriptor) as channel, suppress(EOFError, ConnectionError):
        while True:
            failure = attempt(channel.recv(), lambda *at: channel.send(("progress", at)), _REPORT_SECONDS)
            channel.send(("ended", failure))


def _end_with_coordinator() -> None:
    """The coordinator holds our standard input open, and the kernel closes it however that process ends."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
