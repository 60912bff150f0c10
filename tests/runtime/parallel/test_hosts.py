import contextlib
import os
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks import InputError, Workers
from evoblocks.runtime.parallel.hosts import EveryCore, cores, read_hosts


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def written(text):
        path.write_bytes(text.encode())
        return path

    path = tmp_path_factory.mktemp("hosts") / "hosts"
    return written


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        (
            "\ufeff# mine\r\nLOCALHOST\t2\r\n\r\n me@n-1.lab  # 9\r\n",
            "localhost localhost me@n-1.lab",
        ),
        ("n1 slots=2\nn2 Slots = 1 max_slots=8\nn3=1\nn1", "n1 n1 n2 n3 n1"),
        (f"::1\n127.0.0.1 1\n{socket.gethostname()}\nfd00::2", "localhost " * 3 + "fd00::2"),
    ],
    ids=["as typed", "as for MPI", "addresses"],
)
def test_host_files(file, text, hosts):
    assert read_hosts(file(text)) == hosts.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-oProxyCommand=x", "not a host name"),
        ("n[1-4]", "one host to a line"),
        ("a -1", "1:3: the number"),
        ("a 2 b 3", "one host and its number"),
        ("a 600\nb 600", "over the limit"),
        ("", "no host"),
    ],
)
def test_mistakes_in_host_files(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_hosts(file(text))


@given(st.text("n1 0=/:#-\n\tslot"))
def test_any_text_gives_hosts_or_one_line(file, text):
    with contextlib.suppress(InputError):
        assert all(host.split() == [host] and host[0] != "-" for host in read_hosts(file(text)))


def test_zero_is_a_worker_for_each_core(file):
    assert isinstance(read_hosts(file("n1 0"))[0], EveryCore)
    count = min(cores(), 2)
    with Workers(count, file("127.0.0.1 0")) as workers:
        pids = set()
        while len(pids) < count:
            pids |= set(workers.map(lambda _: time.sleep(0.05) or os.getpid(), range(4)))
        assert len(workers._pool.workers) == count
    assert os.getpid() not in pids
