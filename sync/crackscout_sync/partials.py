"""Files that have partly arrived. They outlive the link and the process, so nothing starts again from zero."""

from pathlib import Path

from crackscout_edge.system.files import sha256
from crackscout_sync.limits import MAX_PARTIAL_FILES


class Partials:
    """Each is named by the SHA-256 that it must have when whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def sizes(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self._folder.glob("[0-9a-f]" * 64)}

    def add(self, digest: str, size: int, offset: int, data: bytes) -> tuple[int, bytes | None]:
        """Adds a chunk.

        Returns how many bytes are now held, and the content once it is whole and right. A wrong whole is dropped.
        """
        if offset == 0 and len(data) == size:
            return (size, data) if sha256(data) == digest else (0, None)
        path = self._folder / digest
        if not path.exists():
            self._make_room()
        with path.open("ab") as file:
            if offset <= file.tell() < size:
                file.write(data[file.tell() - offset : size - offset])
            have = file.tell()
        if have < size:
            return have, None
        if sha256(content := path.read_bytes()) == digest:
            return size, content
        self.drop(digest)
        return 0, None

    def drop(self, digest: str) -> None:
        (self._folder / digest).unlink(missing_ok=True)

    def _make_room(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        newest_first = sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns)
        for path in newest_first[MAX_PARTIAL_FILES - 1 :]:
            path.unlink()
