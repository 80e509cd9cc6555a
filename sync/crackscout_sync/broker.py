"""The embedded broker: amqtt on a thread of its own, with logins and topics checked against the workspace."""

import asyncio
import errno
import hmac
import logging
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.plugins.base import BaseAuthPlugin, BaseTopicPlugin
from amqtt.session import Session

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.addresses import Address
from crackscout_sync.identity import STATION_LOGIN, Identity, broker_password
from crackscout_sync.limits import MAX_MESSAGE_BYTES
from crackscout_sync.messages import DOWN, UP
from crackscout_sync.store import secret_of

_PATIENCE_S = 60.0
_log = logging.getLogger(__name__)


@dataclass
class _PluginConfig:
    root: str = ""


class Logins(BaseAuthPlugin):
    """Asks the workspace each time, so enrolling takes effect at once."""

    Config = _PluginConfig  # type: ignore[assignment]

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self._workspace = Workspace(context.config.root)
        self._station_password = Identity.of(self._workspace).password

    async def authenticate(self, *, session: Session) -> bool:
        name = session.username or ""
        secret = secret_of(self._workspace, name)
        expected = self._station_password if name == STATION_LOGIN else secret and broker_password(secret)
        known = bool(expected) and hmac.compare_digest(str(expected).encode(), (session.password or "").encode())
        # amqtt would publish a last will without asking the access list, and keep a lasting session's messages.
        allowed = known and bool(session.clean_session) and not session.will_flag
        if not allowed:
            _log.warning("Refused the login of %r from %s.", name[:60], session.remote_address)
        return allowed


class Topics(BaseTopicPlugin):
    """A device writes only its own `up` topic and reads only its own `down` topic, until it is revoked."""

    Config = _PluginConfig  # type: ignore[assignment]

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self._workspace = Workspace(context.config.root)

    async def topic_filtering(
        self, *, session: Session | None = None, topic: str | None = None, action: Action | None = None
    ) -> bool:
        name = (session.username if session else None) or ""
        if name == STATION_LOGIN:
            return True
        allowed = (
            topic == (UP if action == Action.PUBLISH else DOWN) + name and secret_of(self._workspace, name) is not None
        )
        if not allowed:
            _log.warning("Refused %r the topic %r.", name[:60], (topic or "")[:100])
        return allowed


class _BoundedReader(StreamReaderAdapter):
    """amqtt would read any packet whole, up to 256 MB, even before the login."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader)
        self._transport = writer.transport

    async def read(self, n: int = -1) -> bytes:
        if n > MAX_MESSAGE_BYTES:
            _log.warning("Refused a packet of %d bytes and closed its connection.", n)
            self._transport.abort()
            raise ConnectionResetError
        return await super().read(n)


class _Broker(Broker):
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        await self._client_connected(listener_name, _BoundedReader(reader, writer), StreamWriterAdapter(writer))

    def stop_listening(self) -> None:
        for server in self._servers.values():
            server.instance.close()


@contextmanager
def embedded_broker(workspace: Workspace, listen: Address) -> Iterator[Address]:
    """Yields the address that it listens on, which differs from `listen` if that asks for port 0."""
    for chatty in ("amqtt", "transitions", "asyncio"):  # every dropped link would print a traceback
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    address, identity = _claim(listen), Identity.of(workspace)
    listener = {
        "bind": str(address),
        "ssl": True,
        "certfile": identity.certificate_path,
        "keyfile": identity.tls_key_path,
    }
    plugins = {f"{__name__}.{plugin.__name__}": {"root": str(workspace.root)} for plugin in (Logins, Topics)}
    started, stop = threading.Event(), threading.Event()
    failures: list[BaseException] = []

    async def serve() -> None:
        try:
            broker = _Broker({"listeners": {"default": listener}, "plugins": plugins, "session_expiry_interval": 60})
            await broker.start()
        except Exception as error:
            failures.append(error)
            return
        finally:
            started.set()
        # No orderly shutdown: it waits for every device, and a cut is something that they handle anyway.
        await asyncio.to_thread(stop.wait)
        broker.stop_listening()

    thread = threading.Thread(target=lambda: _run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        if not started.wait(_PATIENCE_S) or failures:
            raise CrackscoutError(f"the broker did not start on {address}: {failures[0] if failures else 'it hangs'}")
        yield address
    finally:
        stop.set()
        thread.join(_PATIENCE_S)  # until then its port is taken


def _run(main: Coroutine[None, None, None]) -> None:
    """Runs like asyncio.run, but not on Windows' Proactor loop, which stops listening when a client resets."""
    with closing(asyncio.SelectorEventLoop()) as loop:
        asyncio.set_event_loop(loop)
        try:
            loop.run_until_complete(main)
        finally:
            for task in (tasks := asyncio.all_tasks(loop)):
                task.cancel()
            loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
            loop.run_until_complete(loop.shutdown_default_executor())


def _claim(listen: Address) -> Address:
    try:
        with socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET) as probe:
            return Address(listen.host, probe.getsockname()[1])
    except OSError as error:
        reason = (
            "address already in use"
            if error.errno == errno.EADDRINUSE
            else str(error.strerror).partition(" (")[0].lower()
        )
        raise CrackscoutError(f"cannot listen on {listen} ({reason}); choose another address with --listen") from error
