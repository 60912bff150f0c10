"""All our contact with SCOOP's internals: its broker, its futures and its communicator.

SCOOP's launcher listens on every interface and unpickles whatever arrives, so we start the parts
ourselves. There is one listening socket, and it hears only peers that hold the run's CURVE key.
"""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import scoop
import zmq
from scoop import _control
from scoop._comm import scoopzmq
from scoop._types import Future
from scoop.broker import brokerzmq
from zmq.auth.thread import ThreadAuthenticator


class Ticket(NamedTuple):
    """What a peer needs to join. It travels on a worker's standard input and nowhere else."""

    host: str
    port: int
    server_key: str
    public_key: str
    secret_key: str


class Hub:
    """SCOOP's broker, in a thread of this process."""

    def __init__(self, beyond_this_machine: bool) -> None:
        quiet = logging.Logger("scoop", logging.CRITICAL)
        quiet.addHandler(logging.NullHandler())
        # The broker would reconfigure the user's logging, and binds before it can be given keys.
        with mock.patch.object(brokerzmq.utils, "initLogging", return_value=quiet):
            self._broker = brokerzmq.Broker("inproc://tasks", "inproc://info")
        server_key, server_secret = zmq.curve_keypair()
        self._public_key, secret_key = zmq.curve_keypair()
        self._guard = ThreadAuthenticator(self._broker.context, log=quiet)
        self._guard.start()
        self._guard.configure_curve_callback("*", self)
        door = self._broker.task_socket
        door.curve_secretkey, door.curve_server = server_secret, True
        door.router_mandatory = False  # a task sent to a dead worker must not stop the broker
        door.linger = 0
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

    def tasks_lost_with(self, worker: str) -> list[int]:
        """The tasks that were given to a dead worker since this was last asked."""
        lost = self._broker.assigned_tasks.pop(worker.encode(), ())
        return [int(task) for task in list(lost)]

    def close(self) -> None:
        self._guard.stop()
        self.line.socket.send(scoopzmq.SHUTDOWN)
        self._thread.join(timeout=1)
        self.line.ZMQcontext.destroy(linger=0)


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
        scoop.worker = self.name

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
