"""Two machines, as network namespaces with an sshd of our own. Needs root, iproute2 and sshd:

EVOBLOCKS_TEST_SSH=1 .venv/bin/python -m pytest tests/runtime/parallel/test_ssh.py
"""

import os
import shutil
import subprocess
import sys

import pytest

from evoblocks.runtime.parallel.hosts import cores
from tests.support import ROOT, outcome_of, python, wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("EVOBLOCKS_TEST_SSH"), reason="opt-in: see the module"
)
NEAR, FAR = (f"evoblocks-{side}-{os.getpid()}" for side in ("near", "far"))
ADDRESSES = {NEAR: "10.77.0.1", FAR: "10.77.0.2"}


def shell(*words):
    subprocess.run([str(word) for word in words], check=True, capture_output=True)


@pytest.fixture
def network():
    for name in ADDRESSES:
        shell("ip", "netns", "add", name)
    try:
        shell(
            "ip",
            "-n",
            NEAR,
            "link",
            "add",
            "wire",
            "type",
            "veth",
            "peer",
            "name",
            "wire",
            "netns",
            FAR,
        )
        for name, address in ADDRESSES.items():
            shell("ip", "-n", name, "address", "add", f"{address}/24", "dev", "wire")
            for link in ("wire", "lo"):
                shell("ip", "-n", name, "link", "set", link, "up")
        yield
    finally:
        for name in ADDRESSES:
            shell("ip", "netns", "delete", name)


@pytest.fixture
def sshd(network, tmp_path):
    for key in ("host", "user"):
        shell("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key)
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress {ADDRESSES[FAR]}\nHostKey {tmp_path}/host\nPidFile {tmp_path}/pid\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nUsePAM yes\n"
        f"SetEnv PYTHONPATH={ROOT}\n"
    )
    # The user's own ssh settings, without touching the real ~/.ssh.
    (tmp_path / "config").write_text(
        f"IdentityFile {tmp_path}/user\nUserKnownHostsFile {tmp_path}/known\n"
    )
    (tmp_path / "ssh").write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/config "$@"\n'
    )
    (tmp_path / "ssh").chmod(0o755)
    os.makedirs("/run/sshd", exist_ok=True)
    command = ["ip", "netns", "exec", FAR, "/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd_config"]
    with subprocess.Popen(command) as server:
        try:
            wait_until((tmp_path / "pid").exists, 20)
            yield
        finally:
            server.terminate()


def near(folder, *arguments):
    command = ["ip", "netns", "exec", NEAR, sys.executable, *arguments]
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=250
    )


def trust_host(folder):
    (folder / "known").write_text(f"{ADDRESSES[FAR]} {(folder / 'host.pub').read_text()}")


@pytest.mark.parametrize("count", [16, 0])
def test_all_workers_start_at_the_first_try_under_a_default_sshd(sshd, tmp_path, count):
    trust_host(tmp_path)
    (tmp_path / "hosts").write_text(f"{ADDRESSES[FAR]} {count}\n")
    script = f"""if True:
        import os, time, evoblocks
        with evoblocks.Workers(hosts="hosts") as workers:
            pids = set()
            while len(pids) < {count or cores()}:
                pids |= set(workers.map(lambda _: time.sleep(0.2) or os.getpid(), range(32)))
            print(len(workers._pool.workers), sum(w.place.failures for w in workers._pool.workers))
    """
    done = near(tmp_path, "-c", script)
    assert (done.stdout.split(), done.stderr) == ([str(count or cores()), "0"], "")


def test_workers_on_another_machine_give_the_same_result(sshd, tmp_path):
    (tmp_path / "hosts").write_text(f"{ADDRESSES[FAR]} 2\n")
    job = ["-m", "evoblocks.hayek", "--seed", "1", "--max-instances", "20000", "--quiet", "--name"]

    def over_ssh(name):
        return near(tmp_path, *job, name, "--hosts", "hosts")

    assert "Host key verification failed" in over_ssh("stranger").stderr
    trust_host(tmp_path)
    assert over_ssh("far").stderr == ""
    python(*job, "here", "--workers", "1", cwd=tmp_path)
    assert outcome_of(tmp_path / "runs/far") == outcome_of(tmp_path / "runs/here")

    def processes():
        return subprocess.run(["ip", "netns", "pids", FAR], capture_output=True).stdout.split()

    assert wait_until(lambda: len(processes()) == 1, 10)  # sshd alone
