import shutil

import pytest

import crackscout
from crackscout_models.families import current_bundle_id
from tests.record.pier import sync
from tests.record.walls import fly_wall
from tests.sync.conversation import joined


@pytest.fixture(scope="session")
def flown(tmp_path_factory):
    root = tmp_path_factory.mktemp("flown")
    photos, workspace = fly_wall(root / "photos", 0), crackscout.Workspace(root / "workspace")
    crackscout.scan(workspace, root / "photos", site="Pier", tags={"mm_per_px": "0.2"})
    crackscout.list_findings(workspace)
    workspace.sql("pragma wal_checkpoint(truncate)")
    return workspace, photos


@pytest.fixture
def field(flown, tmp_path):
    return crackscout.Workspace(shutil.copytree(flown[0].root, tmp_path / "field"))


@pytest.fixture
def pair(field, workspace):
    """The device and the office, after a default sync."""
    device = joined(workspace, field.root)
    current_bundle_id(workspace, "bridge")
    sync(device, workspace)
    return device, workspace
