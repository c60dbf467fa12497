"""A throwaway one-node Slurm on loopback, for SIMSTUDY_SLURM=1.

It needs root and Debian's slurmctld, slurmd, slurm-client and munge. It has no accounting.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from simstudy.workflow.resources import SHELL_SYNTAX

# Snakemake's job steps do not inherit SLURM_CONF, so the file must be where Slurm looks.
CONFIGURATION = Path("/etc/slurm/slurm.conf")
MARK = "# Written by simstudy's tests.\n"


def settings(folder):
    host = socket.gethostname().partition(".")[0]
    return {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge",
        "SlurmUser": "root",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder,
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SchedulerParameters": "batch_sched_delay=0",
        "ReturnToService": 2,
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs={os.cpu_count()} RealMemory=8000",
        "PartitionName": "usual Nodes=ALL Default=YES\nPartitionName=other Nodes=ALL",
    }


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.2)


@pytest.fixture(scope="module")
def slurm():
    if not os.environ.get("SIMSTUDY_SLURM"):
        pytest.skip("set SIMSTUDY_SLURM=1 to start a real Slurm")
    if SHELL_SYNTAX.search(sys.executable):
        pytest.skip(f"Snakemake cannot submit jobs from {sys.executable}")
    if CONFIGURATION.exists() and not CONFIGURATION.read_text().startswith(MARK):
        pytest.fail(f"{CONFIGURATION} exists: this machine has a Slurm of its own")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)

        def daemon(*command):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)

        CONFIGURATION.write_text(MARK + "".join(f"{k}={v}\n" for k, v in settings(folder).items()))
        stack.callback(CONFIGURATION.unlink)
        subprocess.run(["mungekey", "--keyfile", folder / "key"], check=True)
        places = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        daemon("munged", "--foreground", "--force", f"--socket={folder}/munge", *places)
        wait_for((folder / "munge").exists)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        stack.callback(subprocess.run, ["scancel", "--me"])
        wait_for(lambda: "idle" in subprocess.getoutput("sinfo --noheader --format=%T"))
        yield
