"""A station's keys: one that signs assignments, and a TLS certificate that devices pin."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crackscout_edge.system.files import write_atomically
from crackscout_edge.workspace.workspace import Workspace

STATION_LOGIN = "station"


def derive(secret: bytes, purpose: str) -> bytes:
    return hmac.digest(secret, purpose.encode(), "sha256")


def broker_password(secret: bytes) -> str:
    """Derives a login's password.

    The broker learns this, and cannot work back from it to the key that seals messages.
    """
    return derive(secret, "broker").hex()


@dataclass(frozen=True)
class Identity:
    folder: Path

    @classmethod
    def of(cls, workspace: Workspace) -> Identity:
        """Returns a station's keys, which are made on first use."""
        identity = cls(workspace.root / "station")
        with workspace.writing():  # `station` and `enrol` may start together, and must not each make keys
            if not identity._signing_key_path.exists():
                identity._create()
        return identity

    @property
    def certificate_path(self) -> Path:
        return self.folder / "tls.crt"

    @property
    def tls_key_path(self) -> Path:
        return self.folder / "tls.key"

    @property
    def _signing_key_path(self) -> Path:
        return self.folder / "signing.key"

    @property
    def signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self._signing_key_path.read_bytes())

    @property
    def password(self) -> str:
        return broker_password(self._signing_key_path.read_bytes())

    def _create(self) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "crackscout station")])
        # Valid at any time and for any address: a Jetson may boot in 1970, and a station moves between networks.
        builder = x509.CertificateBuilder(
            issuer_name=name,
            subject_name=name,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(1960, 1, 1),
            not_valid_after=datetime(9999, 12, 31),
        )
        pem, unencrypted = serialization.Encoding.PEM, serialization.NoEncryption()
        write_atomically(self.tls_key_path, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, unencrypted))
        write_atomically(self.certificate_path, builder.sign(key, hashes.SHA256()).public_bytes(pem))
        write_atomically(self._signing_key_path, Ed25519PrivateKey.generate().private_bytes_raw())
