"""A throwaway one-node Slurm on loopback, for SIMSTUDY_SLURM=1.

It needs root and Debian's slurmctld, slurmd, slurm-client and munge. SIMSTUDY_SLURM=all adds
accounting, on slurmdbd and mariadb-server, and the tests that need it or take minutes.
"""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

ACCOUNTING = os.environ.get("SIMSTUDY_SLURM") == "all"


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
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=2",
        "ReturnToService": 2,
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=3 RealMemory=8000",
        "SlurmdParameters": "config_overrides",
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "CANCEL",
        "PartitionName": "usual Nodes=ALL Default=YES\n"
        "PartitionName=small Nodes=ALL MaxTime=12 MaxMemPerNode=1900\n"
        "PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF",
    }


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.2)


def stop(daemon):
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(10)
    daemon.kill()
    daemon.wait()


def write(path, settings):
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))


def start_accounting(folder, daemon):
    """MariaDB and slurmdbd. Returns what Slurm must be told of them."""
    database = ["--no-defaults", f"--datadir={folder}/database", "--user=root"]
    subprocess.run(["mariadb-install-db", *database], check=True, capture_output=True)
    with socket.socket() as free, socket.socket() as other:
        ports = [s.bind(("127.0.0.1", 0)) or s.getsockname()[1] for s in (free, other)]
    where = [f"--socket={folder}/sql", "--bind-address=127.0.0.1", f"--port={ports[0]}"]
    daemon("mariadbd", *database, *where, "--skip-grant-tables")
    wait_for((folder / "sql").exists)
    own = {
        "AuthInfo": f"socket={folder}/munge",
        "DbdHost": "localhost",
        "DbdAddr": "127.0.0.1",
        "DbdPort": ports[1],
        "CommunicationParameters": "NoInAddrAny",
        "SlurmUser": "root",
        "PidFile": folder / "accounts.pid",
        "StorageType": "accounting_storage/mysql",
        "StorageHost": "127.0.0.1",
        "StoragePort": ports[0],
        "StorageUser": "root",
    }
    write(folder / "slurmdbd.conf", own)
    (folder / "slurmdbd.conf").chmod(0o600)
    return {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": "127.0.0.1",
        "AccountingStoragePort": ports[1],
        "AccountingStoragePass": folder / "munge",
        "AccountingStorageEnforce": "associations,limits,qos",
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherParams": "OverMemoryKill",
        "JobAcctGatherFrequency": 1,
    }


def sacctmgr(*words):
    return subprocess.run(["sacctmgr", "--immediate", *words], capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def cluster():
    """The path of its slurm.conf."""
    if not os.environ.get("SIMSTUDY_SLURM"):
        pytest.skip("set SIMSTUDY_SLURM=1 to start a real Slurm")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        configuration = folder / "slurm.conf"
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(configuration))

        def daemon(*command):
            stack.callback(stop, subprocess.Popen(command))

        subprocess.run(["mungekey", "--keyfile", folder / "key"], check=True)
        places = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        daemon("munged", "--foreground", "--force", f"--socket={folder}/munge", *places)
        wait_for((folder / "munge").exists)
        write(
            configuration,
            settings(folder) | (start_accounting(folder, daemon) if ACCOUNTING else {}),
        )
        if ACCOUNTING:
            daemon("slurmdbd", "-D")
            wait_for(lambda: sacctmgr("add", "cluster", "test"))
            assert sacctmgr("add", "account", "0123")
            assert sacctmgr("add", "user", "root", "account=0123")
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_for(lambda: "idle" in subprocess.getoutput("sinfo --noheader --format=%T"))
        yield configuration


@pytest.fixture
def slurm(cluster):
    """A Slurm whose queue is emptied after the test."""
    yield cluster
    subprocess.run(["scancel", "--me"])
    wait_for(lambda: not subprocess.getoutput("squeue --noheader"))


@pytest.fixture
def accounts(slurm):
    """A function that sets limits on every job's QOS."""
    if not ACCOUNTING:
        pytest.skip("set SIMSTUDY_SLURM=all for accounting and the long tests")

    def limit(*limits):
        assert sacctmgr("modify", "qos", "normal", "set", *limits)

    text = slurm.read_text()
    yield limit
    slurm.write_text(text)
    subprocess.run(["scontrol", "reconfigure"], check=True)
    sacctmgr("modify", "qos", "normal", "set", "MaxWall=-1", "MaxSubmitJobsPerUser=-1")
