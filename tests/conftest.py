import shutil
import threading
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import xxhash
from hypothesis import HealthCheck, settings

import crackscout
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.second_look import backbone
from crackscout_models import seeds
from crackscout_models.synthetic.flight import fly
from tests.public_data import DATA

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _no_service_outlives_its_test():
    yield
    assert not [thread.name for thread in threading.enumerate() if thread.name in ("broker", "reception")]


@pytest.fixture(scope="session", autouse=True)
def _backbone_sees_each_picture_once():
    """The real backbone, with its answers kept: many tests measure the same few frames over and over."""
    session, answers = backbone._session, {}

    def run(outputs, inputs):
        key = inputs["patches"].shape, xxhash.xxh3_128_digest(inputs["patches"].tobytes())
        if key not in answers:
            answers[key] = session().run(outputs, inputs)
        return answers[key]

    with patch.object(backbone, "_session", lambda: SimpleNamespace(run=run)):
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.exists():
        pytest.skip(f"the public datasets are not at {DATA}")
    return DATA


@pytest.fixture(scope="session")
def seed():
    return Bundle.parse(seeds.bundle_path("bridge").read_bytes())


@pytest.fixture(scope="session")
def model(seed):
    return Model(seed)


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """Two passes of five frames, with two repeats in each and one blurred frame."""
    return fly(tmp_path_factory.mktemp("card"), seed=5, rows=2, columns=5)


@pytest.fixture(scope="session")
def card(flight):
    return flight[0].path.parent


@pytest.fixture
def workspace(tmp_path):
    return crackscout.Workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def _scanned_once(tmp_path_factory, card):
    workspace = crackscout.Workspace(tmp_path_factory.mktemp("scanned"))
    crackscout.scan(workspace, card, site="Mill Bridge")
    workspace.sql("pragma wal_checkpoint(truncate)")
    return workspace


@pytest.fixture
def scanned(_scanned_once, tmp_path):
    """A workspace of its own that has scanned `flight`."""
    return crackscout.Workspace(shutil.copytree(_scanned_once.root, tmp_path / "field"))
