"""A loopback TCP proxy that delays requests, closes connections and drops traffic."""

import collections
import contextlib
import socket
import threading
import time

from harness.server import reserve_port


class Proxy:
    """Forwards to `server`. `with Proxy(server) as proxy:` gives `proxy.url` and `proxy.port`.

    `delay` is the seconds added to each request. A request is one chunk read from a client:
    `request_count` counts them, and `recent_requests` holds the last 200.
    """

    def __init__(self, server, delay=0.0):
        self.server = server
        self.delay = delay
        self.port = reserve_port()
        self.connection_count = self.request_count = self.dropped_reply_count = 0
        self._recent_requests = collections.deque(maxlen=200)
        self._mode = "forward"
        self._drop_rule = self._hook = None
        self._connections = set()
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        threading.Thread(target=self._accept_clients, daemon=True).start()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return self.server.url.replace(f":{self.server.port}", f":{self.port}")

    @property
    def recent_requests(self):
        # A copy, because a client can send a request while a test iterates.
        return self._recent_requests.copy()

    @property
    def open_connection_count(self):
        return len(self._connections)

    @property
    def has_blocked_client(self):
        """Whether a client whose request or reply was dropped is still connected."""
        return any(connection.is_black_holed for connection in self._connections.copy())

    def close_connections(self):
        """Closes every open connection. New connections are accepted."""
        for connection in self._connections.copy():
            connection.close()

    def refuse(self):
        """Closes every connection, open or new, until `restore`."""
        self._mode = "refuse"
        self.close_connections()

    def black_hole(self):
        """Accepts connections and drops traffic in both directions, until `restore`."""
        self._mode = "black_hole"

    def restore(self):
        """Forwards again. Connections that lost bytes are closed."""
        self._mode = "forward"
        for connection in self._connections.copy():
            if connection.is_black_holed:
                connection.close()

    def drop_reply(self, marker=b"rimeid 1 ", times=1, hang=False):
        """Forwards the next `times` requests that contain `marker`, and drops their replies.

        The default marker starts every record. The connection is then closed, or with `hang` black-holed.
        """
        self._drop_rule = [marker, times, hang]

    def run_before_request(self, marker, action):
        """Calls `action()` once, just before a request that contains `marker` is forwarded."""
        self._hook = (marker, action)

    def stop(self):
        _close_socket(self._listener)
        self.refuse()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _accept_clients(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connection_count += 1
                threading.Thread(target=self._serve_client, args=(client,), daemon=True).start()

    def _serve_client(self, client):
        connection = _Connection(client)
        self._connections.add(connection)
        with contextlib.suppress(OSError):
            if self._mode != "refuse":
                connection.connect(self.server.port)
                threading.Thread(target=self._forward_replies, args=(connection,), daemon=True).start()
                self._forward_requests(connection)
        connection.close()
        self._connections.discard(connection)

    def _forward_requests(self, connection):
        while chunk := connection.client.recv(1 << 16):
            self.request_count += 1
            self._recent_requests.append(chunk)
            connection.is_black_holed |= self._mode == "black_hole"
            if connection.is_black_holed:
                continue
            with self._lock:
                if self._hook and self._hook[0] in chunk:
                    (_, action), self._hook = self._hook, None
                    action()
                if self._drop_rule and self._drop_rule[1] and self._drop_rule[0] in chunk:
                    self._drop_rule[1] -= 1
                    connection.reply_fault = "hang" if self._drop_rule[2] else "close"
            if self.delay:
                time.sleep(self.delay)
            connection.server.sendall(chunk)

    def _forward_replies(self, connection):
        with contextlib.suppress(OSError):
            while chunk := connection.server.recv(1 << 16):
                if connection.reply_fault and not connection.is_black_holed:
                    self.dropped_reply_count += 1
                    if connection.reply_fault == "close":
                        break
                connection.is_black_holed |= connection.reply_fault == "hang" or self._mode == "black_hole"
                if not connection.is_black_holed:
                    connection.client.sendall(chunk)
        if not connection.is_black_holed:
            connection.close()


class _Connection:
    """A client's socket and the corresponding socket to the server."""

    def __init__(self, client):
        self.client = client
        self.server = socket.socket()
        self.reply_fault = None
        self.is_black_holed = False

    def connect(self, port):
        self.server.connect(("127.0.0.1", port))
        for endpoint in (self.client, self.server):
            endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self):
        _close_socket(self.client)
        _close_socket(self.server)


def _close_socket(endpoint):
    # Only a shutdown wakes a thread that is blocked on the socket.
    with contextlib.suppress(OSError):
        endpoint.shutdown(socket.SHUT_RDWR)
    endpoint.close()
