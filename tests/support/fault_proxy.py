"""A TCP proxy on loopback that records what clients send, and resets or stalls connections on request."""
import contextlib
import select
import socket
import threading

from harness import HOST, reset_connection, run_in_thread, wait_until

POLL_SECONDS = 0.05


class ProxiedConnection:
    def __init__(self, is_stalled, max_client_bytes):
        # While set, input is discarded in both directions, and no close is forwarded.
        self.is_stalled = is_stalled
        self.is_reset_requested = False
        self.is_open = True
        self.client_data = bytearray()
        self._max_client_bytes = max_client_bytes

    def forward(self, client, target_port):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(setattr, self, "is_open", False)
            stack.callback(reset_connection, client)
            target = socket.create_connection((HOST, target_port))
            stack.callback(reset_connection, target)
            for sock in client, target:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            destinations = {client: target, target: client}
            while destinations and not self.is_reset_requested and len(self.client_data) < self._max_client_bytes:
                for source in select.select(list(destinations), [], [], POLL_SECONDS)[0]:
                    data = self._receive(source)
                    if source is client:
                        self.client_data += data
                    if not self.is_stalled:
                        destinations[source].sendall(data) if data else destinations[source].shutdown(socket.SHUT_WR)
                    if not data:
                        del destinations[source]

    def _receive(self, source):
        try:
            return source.recv(1 << 16)
        except ConnectionResetError:
            if not self.is_stalled:
                raise
            return b""


class FaultProxy:
    """Forwards connections from `port` to `target_port`, and resets each after `max_client_bytes` from its client."""

    def __init__(self, env, target_port, max_client_bytes=float("inf")):
        self.target_port = target_port
        self.connections = []
        self.refused_count = 0
        self._is_refusing = self._is_stalled = False
        self._max_client_bytes = max_client_bytes
        self._lock = threading.Lock()
        self._listener = env.enter_context(socket.create_server((HOST, 0)))
        self.port = self._listener.getsockname()[1]
        env.callback(self._stop, run_in_thread(self._accept_connections))

    def _accept_connections(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                with self._lock:
                    if self._is_refusing:
                        self.refused_count += 1
                        reset_connection(client)
                    else:
                        self.connections.append(ProxiedConnection(self._is_stalled, self._max_client_bytes))
                        run_in_thread(self.connections[-1].forward, client, self.target_port)

    def _stop(self, accept_future):
        self._listener.shutdown(socket.SHUT_RDWR)
        accept_future.result()
        for connection in self.connections:
            connection.is_reset_requested = True

    def count_client_bytes(self):
        return sum(len(connection.client_data) for connection in self.connections)

    def stall(self):
        """Stalls the open connections and new ones."""
        with self._lock:
            self._is_stalled = True
            for connection in self.connections:
                connection.is_stalled = True

    def disconnect(self):
        """Resets the open connections, and resets new ones until resume()."""
        with self._lock:
            self._is_refusing = True
        for connection in self.connections:
            connection.is_reset_requested = True
        wait_until(lambda: not any(connection.is_open for connection in self.connections), "the proxy's resets")

    def resume(self):
        """Forwards new connections again."""
        with self._lock:
            self._is_refusing = self._is_stalled = False
