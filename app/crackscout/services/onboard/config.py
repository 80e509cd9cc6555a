"""The onboard service's one file: its own keys, and then any section of a workspace's settings."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat

from crackscout_edge.ingest.live.names import is_camera, is_like_an_address
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import Settings, Tag
from crackscout_edge.workspace.workspace import Workspace


class OnboardConfig(Settings):
    source: Tag = Field(min_length=1, repr=False)  # a folder to watch, or a camera
    position: str | None = None
    workspace: Path | None = None
    enrolment: Path | None = None
    site: str | None = None
    model: str | None = None
    tags: dict[str, Tag] = Field(default_factory=dict)
    quota_gb: PositiveFloat | None = None
    least_free_gb: NonNegativeFloat = 1.0

    @classmethod
    def load(cls, file: Path) -> "OnboardConfig":
        """Reads the file. Paths in it are from the file's own folder."""
        if not file.is_file():
            raise CrackscoutError(f"{file} does not exist")
        config, here = cls.read(file), file.resolve().parent
        paths: dict[str, object] = {
            name: here / path.expanduser() for name in ("workspace", "enrolment") if (path := getattr(config, name))
        }
        if not is_camera(config.source):
            if is_like_an_address(config.source) and not (here / config.source).is_dir():
                raise CrackscoutError(
                    f"in {file}, source must be a folder, a USB camera's number, rtsp://... or gst:PIPELINE"
                )
            paths["source"] = str(here / Path(config.source).expanduser())
        return config.model_copy(update=paths)

    def open_workspace(self, default: Path) -> Workspace:
        """Opens the workspace. This file's sections replace those of the workspace's own settings."""
        workspace = Workspace(self.workspace or default)
        own = {name: getattr(self, name) for name in self.model_fields_set & Settings.model_fields.keys()}
        workspace.settings = workspace.settings.model_copy(update=own)
        return workspace
