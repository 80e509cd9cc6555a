"""Whether a memory card may be formatted."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crackscout_edge.ingest.sources import read_file, shown_path
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.volumes import removable_volume_of
from crackscout_edge.workspace import sources
from crackscout_edge.workspace.deliveries import delivery_of
from crackscout_edge.workspace.frames import copy_path, find_frame
from crackscout_edge.workspace.workspace import Workspace

# What is no loss, by the end of its path; a folder's ends in a slash. A scan passes over more, such as any
# hidden folder, but a guess that is good enough for a scan is not good enough for formatting.
_LITTER = re.compile(
    r"""
    /(\._[^/]*|\.ds_store|\.nomedia|\.metadata_never_index|thumbs\.db|desktop\.ini)$    # operating systems
    |/(\.fseventsd|\.spotlight-v100|\.temporaryitems|system\ volume\ information|@eadir)/$
    |/(\.trashes|\.trash-\d+|\$recycle\.bin)/$                                          # thrown away already
    |\.(thm|scr|lrv|lrf)$|/dcim/\d{3}thumb/$                                            # thumbnails and proxies
    |/misc/((gis|idx|thm|xcode)/|[^/]*\.db(-journal|-wal|-shm)?)$                       # DJI's indexes
    |/canonmsc/$|/m4root/((thmbnl|sub)/|mediapro\.xml|status\.bin)$|/avf_info/$|/sonycard\.ind$
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class CardReport:
    card: str  # its top folder, since formatting takes all of it
    holds_workspace: bool = False  # the copies would go with it
    kept: int = 0  # files of which the workspace holds a sound copy
    at_office: int = 0
    not_kept: list[str] = field(default_factory=list)  # unscanned photos, RAW files, videos, unreadable folders
    damaged: list[str] = field(default_factory=list)  # those of `not_kept` whose copy a scan would repair

    @property
    def safe_to_format(self) -> bool:
        return self.kept > 0 and not self.not_kept and not self.holds_workspace


def check_card(workspace: Workspace, folder: Path, progress: Progress = no_progress) -> CardReport:
    """Compares every file on the card that `folder` lies on with the workspace's copy, byte for byte."""
    if not folder.is_dir():
        raise CrackscoutError(f"{folder} is not a folder; is the memory card in?")
    card = _top_of_card(folder.resolve())
    copies = copy_path(workspace, "00").parents[1].resolve()
    if workspace.root.is_relative_to(card) or copies.is_relative_to(card):
        return CardReport(shown_path(card), holds_workspace=True)
    report, paths, sizes = CardReport(shown_path(card)), list(_contents_of(card)), sources.copied_sizes(workspace)
    for done, path in enumerate(paths, 1):
        content = _read_if_sized(path, sizes)
        stored = find_frame(workspace, sha256(content)) if content else None
        if not stored or stored.storage != "copy":
            report.not_kept.append(shown_path(path))
        elif sources.verify_copy(workspace, stored.frame.id, content):
            report.kept += 1
            report.at_office += delivery_of(workspace, stored.frame.id) == "original"
        else:
            report.not_kept.append(shown_path(path))
            report.damaged.append(shown_path(path))
        progress("Comparing", done, len(paths))
    return report


def _top_of_card(folder: Path) -> Path:
    """Returns the card's top folder. Cameras put DCIM at the top, which shows a card also where the system does not."""
    above_dcim = (place.parent for place in (folder, *folder.parents) if place.name.upper() == "DCIM")
    return removable_volume_of(folder) or next(above_dcim, folder)


def _contents_of(folder: Path) -> Iterator[Path]:
    """Yields every file that is not litter, and every folder that is a link or cannot be listed."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        if not _LITTER.search(path.as_posix() + "/" * is_folder):
            yield from _contents_of(path) if is_folder else [path]


def _read_if_sized(path: Path, sizes: set[int]) -> bytes:
    """Returns nothing for a file that cannot be read, or that no copy matches in size, as a video."""
    try:
        return read_file(path) if path.stat().st_size in sizes else b""
    except (OSError, BadContentError):
        return b""
