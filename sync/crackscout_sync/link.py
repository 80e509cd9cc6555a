"""One MQTT connection over TLS, driven by its owner's thread."""

from __future__ import annotations

import secrets
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from crackscout_edge.system.errors import LinkError
from crackscout_sync.addresses import Address

_KEEPALIVE_S = 30
_CONNECT_TIMEOUT_S = 5.0
_LOGIN_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Login:
    name: str
    password: str = field(repr=False)
    certificate: str  # the only one that is trusted
    topic: str  # what to subscribe to


class Link:
    """Everything goes at QoS 0 in a clean session: a broker's acknowledgement proves nothing, so we use our own."""

    def __init__(self, address: Address, login: Login) -> None:
        self.address = address
        self._inbox: list[tuple[str, bytes]] = []
        self._verdicts: list[ReasonCode] = []
        # A guessable id would let a failed login push this client off the broker.
        self._client = client = mqtt.Client(
            CallbackAPIVersion.VERSION2, f"{login.name}-{secrets.token_hex(8)}", reconnect_on_failure=False
        )
        client.username_pw_set(login.name, login.password)
        client.tls_set_context(_pinned_context(login.certificate))
        client.connect_timeout = _CONNECT_TIMEOUT_S
        client.on_connect = lambda _client, _data, _flags, verdict, _properties: self._verdicts.append(verdict)
        client.on_subscribe = lambda _client, _data, _id, verdicts, _properties: self._verdicts.extend(verdicts)
        client.on_message = lambda _client, _data, message: self._inbox.append((message.topic, bytes(message.payload)))
        try:
            self._open()
            self._await_verdict("the broker refused the login, so this device is revoked or not enrolled there")
            client.subscribe(login.topic)
            self._await_verdict("the broker's access list does not allow this device's topic")
        except BaseException:
            self.close()
            raise

    @classmethod
    def to_first(cls, addresses: Sequence[Address], login: Login) -> Link:
        failures = []
        for address in addresses:
            try:
                return cls(address, login)
            except LinkError as error:
                failures.append(f"at {address}, {error}")
        raise LinkError("; ".join(failures))

    def send(self, topic: str, payload: bytes) -> None:
        if self._client.publish(topic, payload).rc != mqtt.MQTT_ERR_SUCCESS:
            raise LinkError("the link was cut")

    def receive(self, timeout_s: float) -> list[tuple[str, bytes]]:
        """Returns the topics and payloads that have arrived.

        It also moves what is waiting to be sent. It reads only when asked, so a flood backs up at the broker.
        """
        if self._client.loop(timeout_s) != mqtt.MQTT_ERR_SUCCESS:
            raise LinkError("the link was cut")
        arrived, self._inbox = self._inbox, []
        return arrived

    def close(self) -> None:
        self._client.disconnect()
        if connection := self._client.socket():
            connection.close()

    def _open(self) -> None:
        try:
            self._client.connect(self.address.host, self.address.port, _KEEPALIVE_S)
        except (socket.gaierror, UnicodeError) as error:
            raise LinkError("the name could not be looked up") from error
        except ssl.SSLCertVerificationError as error:
            raise LinkError(
                "TLS failed, since the server is not the station that this device is enrolled with"
            ) from error
        except ssl.SSLError as error:
            raise LinkError("the server did not complete the TLS handshake") from error
        except (OSError, ValueError) as error:
            raise LinkError(f"the connection failed ({getattr(error, 'strerror', None) or error})") from error
        if isinstance(connection := self._client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _await_verdict(self, refusal: str) -> None:
        deadline = time.monotonic() + _LOGIN_TIMEOUT_S
        while not self._verdicts:
            if (self._client.loop(0.1) != mqtt.MQTT_ERR_SUCCESS and not self._verdicts) or time.monotonic() > deadline:
                raise LinkError("the broker did not answer the login")
        if self._verdicts.pop().is_failure:
            raise LinkError(refusal)


def _pinned_context(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # the certificate itself is the identity, wherever the station is today
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_verify_locations(cadata=certificate)
    except (ssl.SSLError, ValueError, TypeError) as error:
        raise LinkError("the enrolment's certificate is damaged") from error
    return context
