"""The quick study through a real one-node SLURM: `pytest -m slurm`, as root.

Needs slurmctld, slurmd, munge and iproute2. The daemons get network, mount and process namespaces
of their own, so they reach nothing beyond loopback and all end with the test.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.slurm

TABLE = "results/table1.csv"
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MinJobAge=3600
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd.log
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""
START = """
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo wants an address other than 127.0.0.1
mount --bind etc /etc/slurm
mungekey --create --keyfile munge.key
munged --key-file $PWD/munge.key --socket $PWD/munge.sock --pid-file $PWD/munge.pid \\
    --log-file $PWD/munge.log --seed-file $PWD/munge.seed
slurmctld
slurmd
timeout 60 sh -c 'until sinfo -h -o %T | grep -qx idle; do sleep 1; done'
echo ready
read stop
"""


@pytest.fixture
def in_cluster():
    """The words that run a command on the cluster's submitting node."""
    # Not tmp_path: munge wants a short path that everyone may enter.
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        home.chmod(0o755)
        for name in ("etc", "state", "spool"):
            (home / name).mkdir()
        host = socket.gethostname().partition(".")[0]
        (home / "etc/slurm.conf").write_text(CONFIG.format(host=host, home=home))
        apart = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*apart, "bash", "-ec", START], cwd=home, **pipes) as cluster:
            assert cluster.stdout.readline() == "ready\n"
            spaces = f"/proc/{cluster.pid}/ns"
            yield [
                *("nsenter", f"--net={spaces}/net", f"--mount={spaces}/mnt"),
                f"--pid={spaces}/pid_for_children",
            ]


def test_the_quick_study_survives_a_cancelled_job(in_cluster, tmp_path, study_in, checkout):
    def ask(*command):
        return subprocess.check_output([*in_cluster, *command], text=True)

    local, queued = study_in(tmp_path / "local"), study_in(tmp_path / "queued")
    local.path.mkdir()
    local.run(TABLE)
    shutil.copytree(local / "resources", queued / "resources")

    # Kept out of the environment, where it would stall each Snakemake call that finds no SLURM.
    plugins = ["snakemake-executor-plugin-slurm", "snakemake-executor-plugin-slurm-jobstep"]
    install = ["install", "--quiet", "--no-deps", "--target", tmp_path / "plugins", *plugins]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    queued.environment["PYTHONPATH"] = f"{tmp_path / 'plugins'}{os.pathsep}{checkout / 'src'}"
    queued.command = [*in_cluster, "env", f"--chdir={queued.path}", *queued.command]

    with ThreadPoolExecutor() as pool:
        promptly = ["--slurm-init-seconds-before-status-checks", 2]
        run = pool.submit(queued.run, TABLE, "--profile", "profiles/slurm", *promptly)
        while not run.done():
            running = ask("squeue", "--noheader", "--states=RUNNING", "--format=%i %k")
            if training := [line for line in running.splitlines() if "rule_train" in line]:
                ask("scancel", training[0].split()[0])
                break
            time.sleep(0.5)
        printed = run.result()

    assert "CANCELLED" in printed
    assert (queued / TABLE).read_text() == (local / TABLE).read_text()
