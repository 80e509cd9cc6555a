"""A workspace is a folder: one SQLite file, files named by their hash, and settings.toml."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlite_utils import Database

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import DATABASE_NAME
from crackscout_edge.system.settings import Settings
from crackscout_edge.system.volumes import is_on_network
from crackscout_edge.workspace.schema import migrations

_LOCK_WAIT_S = 60
Value = TypeVar("Value")


class Workspace:
    """A folder of frames, labels and models. Any number of one machine's threads and processes may use it at once."""

    def __init__(self, root: Path | str, *, create: bool = True, disposable: bool = False) -> None:
        """Opens the folder, and upgrades an older format. A `disposable` one, such as a study's, may be on a share."""
        self.root = Path(root).expanduser().resolve()
        if not create and not (self.root / DATABASE_NAME).exists():
            raise CrackscoutError(f"there is no workspace at {self.root} yet; `crackscout scan` starts one")
        if self.root.is_file():
            raise CrackscoutError(f"{self.root} is a file, and a workspace is a folder")
        if not disposable and is_on_network(self.root):
            raise CrackscoutError(
                f"{self.root} is on a network share, where a database can be damaged; "
                "keep the workspace on a local disk, and put backups on the share"
            )
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.root / DATABASE_NAME).exists():
            (self.root / DATABASE_NAME).touch(0o600)  # it holds the devices' secrets
        self.read_settings()
        self._per_thread, self._disposable = threading.local(), disposable
        self._remembered: dict[object, tuple[object, Any]] = {}
        self._migrate()

    def read_settings(self) -> None:
        """Reads settings.toml, which a process that lives long does again before each job."""
        self.settings = Settings.read(self.root / "settings.toml")

    @property
    def db(self) -> Database:
        """This thread's connection."""
        if not hasattr(self._per_thread, "db"):
            connection = sqlite3.connect(self.root / DATABASE_NAME, timeout=_LOCK_WAIT_S, isolation_level=None)
            # A power cut may cost a disposable one its last moments, but not its soundness.
            connection.execute(f"pragma synchronous = {'normal' if self._disposable else 'full'}")
            connection.execute("pragma foreign_keys = on")
            self._per_thread.db = Database(connection, execute_plugins=False)
        db: Database = self._per_thread.db
        return db

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Runs a block as one transaction. It locks first, so what the block reads stays true until it commits."""
        connection = self.db.conn
        if connection.in_transaction:
            yield
            return
        connection.execute("begin immediate")
        try:
            yield
            connection.execute("commit")
        finally:
            connection.rollback()

    def sql(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        return self.db.conn.execute(statement, parameters)

    def sql_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        with self.writing():
            self.db.conn.executemany(statement, rows)

    def value(self, query: str, *parameters: object) -> Any:
        """Returns the first column of the first row, or None."""
        rows = self.sql(query, *parameters).fetchall()
        return rows[0][0] if rows else None

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.sql(query, *parameters)]

    def fact(self, name: str) -> str | None:
        value: str | None = self.value("select value from facts where name = ?", name)
        return value

    def set_fact(self, name: str, value: object) -> None:
        self.sql("insert or replace into facts values (?, ?)", name, str(value))

    def remembered(self, name: object, version: object, work_out: Callable[[], Value]) -> Value:
        """Returns what `work_out` does, calling it only for a new version. Nothing outlives this object."""
        if (known := self._remembered.get(name)) is None or known[0] != version:
            known = self._remembered[name] = version, work_out()
        return known[1]

    def data_version(self) -> int:
        """Returns a number that changes whenever another thread or process commits. Compare it within one thread."""
        return int(self.value("pragma data_version"))

    def change_count(self) -> tuple[int, int]:
        """Returns a value like `data_version`, which also changes when this thread writes."""
        return self.data_version(), self.db.conn.total_changes

    def checkpoint(self) -> None:
        """Moves the write-ahead log into the database's own file, so that the folder can be copied."""
        self.sql("pragma wal_checkpoint(truncate)")

    def damage(self) -> str | None:
        """Returns the first fault that SQLite's quick check finds."""
        return None if (verdict := self.value("pragma quick_check(1)")) == "ok" else str(verdict)

    def _migrate(self) -> None:
        if migrations.pending(self.db):
            self._use_write_ahead_log()
            with self.writing():
                migrations.apply(self.db)
        if len(migrations.applied(self.db)) > len(migrations.pending(Database(memory=True, execute_plugins=False))):
            raise CrackscoutError(f"the workspace at {self.root} was written by a newer crackscout")

    def _use_write_ahead_log(self) -> None:
        try:
            self.sql("pragma journal_mode = wal")
        except sqlite3.OperationalError:
            # This pragma does not wait for a lock, and two processes may be creating the workspace together.
            with self.writing():
                pass
            self.sql("pragma journal_mode = wal")
