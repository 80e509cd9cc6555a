"""The files that make a Mosquitto broker serve this station's fleet."""

import base64
import getpass
import hashlib
import os
from pathlib import Path

from crackscout_edge.system.files import write_atomically
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.identity import STATION_LOGIN, Identity, broker_password
from crackscout_sync.limits import MAX_MESSAGE_BYTES
from crackscout_sync.messages import DOWN, UP

_HASH_ROUNDS = 101  # Mosquitto's own default; the passwords are 256 random bits

_CONFIGURATION = """# Start it in this folder: mosquitto -c mosquitto.conf
# Started as root, Mosquitto becomes this user, who must own these files.
user {user}
listener {port}
certfile tls.crt
keyfile tls.key
allow_anonymous false
password_file passwords
acl_file access
max_packet_size {max_packet_size}
retain_available false
set_tcp_nodelay true
"""

_ACCESS = f"""pattern write {UP}%u
pattern read {DOWN}%u

user {STATION_LOGIN}
topic read {UP}+
topic write {DOWN}+
"""


def configuration_folder(workspace: Workspace) -> Path:
    return workspace.root / "mosquitto"


def write_configuration(workspace: Workspace, port: int) -> Path:
    """Writes Mosquitto's files, and returns their folder.

    No key in the folder signs or seals, so it may go to a rented host. Edits to mosquitto.conf are kept.
    """
    folder, identity = configuration_folder(workspace), Identity.of(workspace)
    if not (folder / "mosquitto.conf").exists():
        text = _CONFIGURATION.format(user=getpass.getuser(), port=port, max_packet_size=MAX_MESSAGE_BYTES + 1024)
        write_atomically(folder / "mosquitto.conf", text.encode())
    write_atomically(folder / "access", _ACCESS.encode())
    for path in (identity.certificate_path, identity.tls_key_path):
        write_atomically(folder / path.name, path.read_bytes())
    refresh_passwords(workspace)
    return folder


def refresh_passwords(workspace: Workspace) -> Path | None:
    """Rewrites the password file, after enrolling or revoking. None if this station does not use Mosquitto."""
    path = configuration_folder(workspace) / "passwords"
    if not path.parent.exists():
        return None
    devices = {device.name: store.secret_of(workspace, device.name) for device in store.devices(workspace)}
    passwords = {STATION_LOGIN: Identity.of(workspace).password}
    passwords |= {name: broker_password(secret) for name, secret in devices.items() if secret}
    write_atomically(path, "".join(f"{name}:{_hashed(password)}\n" for name, password in passwords.items()).encode())
    return path


def _hashed(password: str) -> str:
    salt = os.urandom(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return f"$7${_HASH_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
