"""Jobs without the cost of their imports, which for most of them is larger than their work.

One process imports the libraries once, and forks for each job (`simlib.stages.server`). The job
that Snakemake starts only hands over its arguments and waits. Where that process is absent, as on
a cluster's nodes, the job does the work itself.
"""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from simlib.running.cores import ONE_THREAD

VARIABLE = "SIMLIB_WARM"
# Users set this one where a library of theirs does not survive a fork.
SWITCH = "SIMLIB_COLD"
STARTED = b"s"


def start(modules: list[str], search_path: str) -> None:
    """Start the server for this process's jobs. It ends when this process does."""
    if os.environ.get(SWITCH):
        return
    environment = os.environ | ONE_THREAD | {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
    if search_path:
        environment["PYTHONPATH"] = search_path
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        private = tempfile.mkdtemp(prefix="simlib-")  # Only its owner can enter it.
        atexit.register(shutil.rmtree, private, ignore_errors=True)
        address = str(Path(private) / "jobs")
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-Pm", "simlib.stages.server", str(listener.fileno()), *modules],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
        atexit.register(server.wait)
        atexit.register(server.kill)
        os.environ[VARIABLE] = address


def hand_over(arguments: list[str], lock: int | None) -> tuple[bool, int | None]:
    """Whether the server took the job, and then its exit status, or None if it died.

    The fork shares this process's hold on the lock, and dies if this process does.
    """
    if not (address := os.environ.get(VARIABLE)):
        return False, None
    reply = b""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        descriptors = [sys.stderr.fileno(), *([] if lock is None else [lock])]
        socket.send_fds(connection, [b"j"], descriptors)
        connection.sendall(json.dumps(arguments).encode() + b"\n")
        while len(reply) < 2 and (byte := connection.recv(1)):
            reply += byte
    return reply.startswith(STARTED), reply[1] if len(reply) == 2 else None
