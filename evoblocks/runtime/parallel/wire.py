"""All our contact with SCOOP's internals: its broker, its futures and its communicator.

SCOOP's launcher listens on every interface and unpickles whatever arrives, so we start the parts
ourselves. There is one listening socket, and it hears only peers that hold the run's CURVE key.
"""

import contextlib
import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import scoop
import zmq
from scoop import _control, utils
from scoop._comm import scoopzmq
from scoop._types import Future
from scoop.broker import brokerzmq
from zmq.auth.thread import ThreadAuthenticator

PULSE_LINE = "{}-pulse"  # the name of a worker's second line


class Ticket(NamedTuple):
    """What a peer needs to join. It travels on a worker's standard input and nowhere else."""

    host: str
    port: int
    server_key: str
    public_key: str
    secret_key: str


class Pulse(NamedTuple):
    """A worker's sign of life, which it sends even in the middle of a task."""

    beat: int
    compiling: bool
    cores: int


class Hub:
    """SCOOP's broker, in a thread of this process."""

    def __init__(self, beyond_this_machine: bool) -> None:
        quiet = logging.Logger("scoop", logging.CRITICAL)
        quiet.addHandler(logging.NullHandler())
        # The broker would reconfigure the user's logging, and binds before it can be given keys.
        theirs, utils.initLogging = utils.initLogging, lambda *_, **__: quiet
        try:
            self._broker = brokerzmq.Broker("inproc://tasks", "inproc://info")
        finally:
            utils.initLogging = theirs
        server_key, server_secret = zmq.curve_keypair()
        self._public_key, secret_key = zmq.curve_keypair()
        self._guard = ThreadAuthenticator(self._broker.context, log=quiet)
        self._guard.start()
        self._guard.configure_curve_callback("*", self)
        door = self._broker.task_socket
        door.curve_secretkey, door.curve_server = server_secret, True
        door.router_mandatory = False  # a task sent to a dead worker must not stop the broker
        door.linger = 0
        self._broker.shutdown = door.close  # its own sleeps, for listeners that we do not have
        port = door.bind_to_random_port("tcp://*" if beyond_this_machine else "tcp://127.0.0.1")
        keys = (key.decode() for key in (server_key, self._public_key, secret_key))
        self.ticket = Ticket("127.0.0.1", port, *keys)
        self._thread = threading.Thread(target=self._broker.run, daemon=True)
        self._thread.start()
        self.line = Line(self.ticket, "origin")

    def callback(self, domain: str, key: bytes) -> bool:
        """The authenticator asks this about every peer."""
        return key == self._public_key

    def idle_workers(self) -> int:
        return len(self._broker.available_workers)

    def pulse_of(self, worker: str) -> Pulse | None:
        """The latest. The broker files a peer's status where it would file its tasks."""
        return self._broker.assigned_tasks.get(PULSE_LINE.format(worker).encode())

    def tasks_of(self, worker: str) -> set[int]:
        return set(map(int, list(self._broker.assigned_tasks.get(worker.encode(), ()))))

    def forget(self, worker: str) -> set[int]:
        """Strike off a dead worker. Return the tasks given to it since this was last done."""
        with contextlib.suppress(ValueError):
            self._broker.available_workers.remove(worker.encode())
        return set(map(int, list(self._broker.assigned_tasks.pop(worker.encode(), ()))))

    def withdraw(self, numbers: set[int]) -> set[int]:
        """Take these tasks out of the queue. Return those that no worker had taken yet."""
        queue, withdrawn = self._broker.unassigned_tasks, set()
        for entry in list(queue) if numbers else ():
            if int(entry[0]) in numbers:
                with contextlib.suppress(ValueError):
                    queue.remove(entry)
                    withdrawn.add(int(entry[0]))
        return withdrawn

    def close(self) -> None:
        self.line.socket.send(scoopzmq.SHUTDOWN)
        self._thread.join(timeout=5)
        self.line.ZMQcontext.destroy(linger=0)
        if not self._thread.is_alive():  # keys are checked for as long as the port is open
            self._guard.stop()
            self._broker.context.destroy(linger=0)


class Line(scoopzmq.ZMQCommunicator):
    """SCOOP's communicator with no port of its own and no status thread: all goes by the broker."""

    def __init__(self, ticket: Ticket, name: str) -> None:
        self.name, self.ZMQcontext, self.broker_set = name.encode(), zmq.Context(), {ticket.port}
        self.direct_socket = self.createZMQSocket(zmq.ROUTER)  # never bound, never connected
        self.infoSocket = self.createZMQSocket(zmq.SUB)
        self.socket = self.createZMQSocket(zmq.DEALER)
        self.socket.identity, self.socket.immediate = self.name, False
        self.socket.curve_serverkey = ticket.server_key.encode()
        self.socket.curve_publickey = ticket.public_key.encode()
        self.socket.curve_secretkey = ticket.secret_key.encode()
        host = f"[{ticket.host}]" if ":" in ticket.host else ticket.host
        self.socket.connect(f"tcp://{host}:{ticket.port}")
        self.poller = zmq.Poller()
        self.poller.register(self.socket, zmq.POLLIN)
        vars(scoop).setdefault("worker", self.name)  # a Future asks for it

    def addPeer(self, peer: bytes) -> None:
        pass

    def submit(self, number: int, function: Callable[[bytes], bytes], argument: bytes) -> None:
        future = Future(None, function, argument)
        _control.delFuture(future)
        future.id = (self.name, number)
        self.socket.send_multipart([scoopzmq.TASK, b"%d" % number, pickle.dumps(future)])

    def results(self, wait_ms: int) -> Iterator[tuple[int, bytes]]:
        self._poll(wait_ms)
        for future in self.recvFuture():
            yield future.id[1], future.resultValue

    def report(self, pulse: Pulse) -> None:
        self.socket.send_multipart([scoopzmq.STATUS_UPDATE, pickle.dumps(pulse)])

    def serve(self) -> None:
        """Work on one future at a time, for ever."""
        while True:
            self.sendRequest()
            future: Any = None
            while future is None:
                self._poll(None)
                future = next(self.recvFuture(), None)
            future.resultValue, future.isDone = future.callable(*future.args), True
            future.args = ()
            self._sendReply(future.id[0], b"%d" % future.id[1], pickle.dumps(future))
