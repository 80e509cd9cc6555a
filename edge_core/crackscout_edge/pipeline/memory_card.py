"""Whether a memory card may be formatted."""

from dataclasses import dataclass, field
from pathlib import Path

from crackscout_edge.ingest.sources import walk_files
from crackscout_edge.pipeline.scan import remembered_frame_id, shown_path, source_key
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.deliveries import delivery_of
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.workspace import Workspace


@dataclass
class CardReport:
    kept: int = 0  # files of which the workspace holds its own copy
    at_office: int = 0
    not_kept: list[str] = field(default_factory=list)  # unscanned or unreadable photos, RAW files, videos

    @property
    def safe_to_format(self) -> bool:
        return self.kept > 0 and not self.not_kept


def check_card(workspace: Workspace, folder: Path) -> CardReport:
    if not folder.is_dir():
        raise CrackscoutError(f"{folder} is not a folder; is the memory card in?")
    report = CardReport()
    for path in walk_files(folder.resolve()):
        try:
            frame_id = remembered_frame_id(workspace, source_key(path))
        except BadContentError:
            frame_id = None
        if frame_id and copy_path(workspace, frame_id).exists():
            report.kept += 1
            report.at_office += delivery_of(workspace, frame_id) == "original"
        else:
            report.not_kept.append(shown_path(path))
    return report
