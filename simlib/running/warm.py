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
from typing import Any

from simlib.running.cores import ONE_THREAD

VARIABLE = "SIMLIB_WARM"
# Users set this one where a library of theirs does not survive a fork.
SWITCH = "SIMLIB_COLD"
STARTED = b"s"


def start(modules: list[str], search_path: str, own_group: bool = False) -> None:
    """Start the server for the jobs of this process or its children. It ends with this process.

    Where one is running already, that one is told of the modules.
    """
    if os.environ.get(VARIABLE):
        _request({"modules": modules}, [], wait=False)
    if os.environ.get(SWITCH) or os.environ.get(VARIABLE):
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
            process_group=0 if own_group else None,
        )
        atexit.register(server.wait)
        atexit.register(server.kill)
        os.environ[VARIABLE] = address


def hand_over(arguments: list[str], lock: int | None) -> tuple[bool, int | None]:
    """Whether the server took the job, and then its exit status, or None if it died.

    The fork shares this process's hold on the lock, and dies if this process does.
    """
    variables = {name: value for name, value in os.environ.items() if name.startswith("SIMLIB_")}
    job = {"arguments": arguments, "folder": str(Path.cwd()), "variables": variables}
    reply = _request(job, [sys.stderr.fileno(), *([] if lock is None else [lock])])
    return reply.startswith(STARTED), reply[1] if len(reply) == 2 else None


def _request(message: dict[str, Any], descriptors: list[int], wait: bool = True) -> bytes:
    reply = b""
    if not (address := os.environ.get(VARIABLE)):
        return reply
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"j"], descriptors)
        connection.sendall(json.dumps(message).encode() + b"\n")
        while wait and len(reply) < 2 and (byte := connection.recv(1)):
            reply += byte
    return reply
