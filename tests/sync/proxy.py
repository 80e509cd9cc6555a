"""A loopback TCP proxy that throttles, delays and cuts, as a phone's hotspot does."""

import queue
import socket
import threading
import time
from contextlib import suppress


class Proxy:
    def __init__(self, target_port, bits_per_second=None, round_trip_s=0.0):
        self._target, self._bits_per_second, self._delay_s = target_port, bits_per_second, round_trip_s / 2
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port, self.bytes_up = self._listener.getsockname()[1], 0
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            hang_up(each)

    def close(self):
        hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._target))
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    on_the_way = queue.Queue()
                    threading.Thread(target=self._read, args=(source, on_the_way), daemon=True).start()
                    threading.Thread(target=self._write, args=(sink, on_the_way, sink is far), daemon=True).start()

    def _read(self, source, on_the_way):
        """Like a mobile network's, the buffer before the narrow part is bottomless."""
        free_at = 0.0
        with suppress(OSError):
            while data := source.recv(max(1400, int((self._bits_per_second or 1e9) / 800))):
                free_at = max(free_at, time.monotonic()) + 8 * len(data) / (self._bits_per_second or float("inf"))
                on_the_way.put((free_at + self._delay_s, data))
        on_the_way.put((0, b""))

    def _write(self, sink, on_the_way, upwards):
        with suppress(OSError):
            while (packet := on_the_way.get())[1]:
                time.sleep(max(0, packet[0] - time.monotonic()))
                sink.sendall(packet[1])
                self.bytes_up += len(packet[1]) * upwards
        hang_up(sink)


def hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
