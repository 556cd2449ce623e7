"""The Slurm profile on a real Slurm of one machine: python -m benchmarks.slurm

It needs root, Debian's slurm-wlm and munge, and the slurm extra. It is for a machine that can be
thrown away: Slurm's commands look for /etc/slurm/slurm.conf, which this writes and removes. Where
that file exists, it stops. The daemons listen on loopback only, and end with the script.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from pathlib import Path

import psutil

from benchmarks.workflow_commands import measure, sine_study

CONFIGURATION = Path("/etc/slurm/slurm.conf")
_SETTINGS = """\
ClusterName=simlib
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
"""
# This Slurm keeps no accounts, and the plug-in would wait for them for ever.
_WITHOUT_ACCOUNTING = ("--slurm-no-account", "--slurm-status-command", "squeue")


@contextmanager
def daemon(folder: Path, *command: str) -> Iterator[psutil.Popen]:
    with (folder / f"{command[0]}.log").open("w") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
    try:
        time.sleep(1)
        if process.poll() is not None:
            sys.exit(Path(log.name).read_text())
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(30)


@contextmanager
def cluster(folder: Path) -> Iterator[None]:
    key = folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(os.urandom(128))
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as stack:
        with CONFIGURATION.open("x") as file:
            stack.callback(CONFIGURATION.unlink)
            file.write(_SETTINGS.format(host=socket.gethostname().split(".")[0], folder=folder))
        for command in (
            ("munged", "--foreground", f"--socket={folder}/munge.socket", *munge),
            ("slurmctld", "-D"),
            ("slurmd", "-D"),
        ):
            process = stack.enter_context(daemon(folder, *command))
            addresses = [one.laddr.ip for one in process.net_connections("inet")]
            assert all(ip_address(one).is_loopback for one in addresses), addresses
        stack.callback(subprocess.run, ["scancel", "--partition=main"])
        subprocess.run(["srun", "--mem=100", "true"], check=True, timeout=120)
        yield


def tables(results: Path) -> dict[Path, bytes]:
    files = [file for file in results.rglob("*") if file.suffix in (".csv", ".parquet")]
    return {file.relative_to(results): file.read_bytes() for file in files}


def check_machine() -> None:
    if os.geteuid() != 0 or not all(map(shutil.which, ("slurmctld", "slurmd", "munged"))):
        sys.exit("Run this as root, after apt-get install slurm-wlm munge.")
    if CONFIGURATION.exists():
        sys.exit(f"{CONFIGURATION} exists, so this machine has a Slurm of its own. Use another.")
    if not ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        sys.exit("Slurm binds to this machine's name. Point that at 127.0.0.1 in /etc/hosts.")


def main() -> int:
    check_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # munged asks that anyone can reach its socket
        models = {"polynomial": {"degree": "0..12"}, "knn": {"k": [1, 5]}}
        study = sine_study(folder / "study.yaml", 520, models=models, figures="risk_curves")
        run = "simlib", "run", study, "--out"
        measure(folder, *run, "local")
        with cluster(folder):
            measure(folder, *run, "on slurm", "--", "--profile", "slurm", *_WITHOUT_ACCOUNTING)
        jobs = (folder / "jobs.txt").read_text().splitlines()[1:]
        local, remote = tables(folder / "local"), tables(folder / "on slurm")
    completed = sum("JobState=COMPLETED" in job for job in jobs)
    identical = sum(remote.get(file) == table for file, table in local.items())
    print(f"Slurm completed {completed} of {len(jobs)} jobs.")
    print(f"{identical} of {len(local)} tables are byte-identical to a local run's.")
    return int(not (0 < completed == len(jobs) and 0 < identical == len(local)))


if __name__ == "__main__":
    sys.exit(main())
