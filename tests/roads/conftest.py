import shutil

import pytest

import crackscout
from crackscout_models.synthetic.roadway import write_alignment
from tests.roadway import SHORT_DRIVE, scan_with_oracle


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    folder = SHORT_DRIVE.film(tmp_path_factory.mktemp("drive"))
    write_alignment(folder / "line.geojson", SHORT_DRIVE.length_m)
    return folder


@pytest.fixture(scope="session")
def _driven_once(tmp_path_factory, filmed):
    workspace = crackscout.Workspace(tmp_path_factory.mktemp("driven"))
    number = scan_with_oracle(workspace, SHORT_DRIVE, filmed)
    crackscout.set_road(workspace, alignment=filmed / "line.geojson", section_m=50)
    crackscout.survey_road(workspace, number)
    workspace.checkpoint()
    return workspace


@pytest.fixture
def driven(_driven_once, tmp_path):
    """A workspace of its own that has surveyed `SHORT_DRIVE`, with the true boxes for the model's."""
    return crackscout.Workspace(shutil.copytree(_driven_once.root, tmp_path / "office"))
