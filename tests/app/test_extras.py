"""Adding the trainer, with a real pip and a folder of wheels in place of the index."""

import os
import sys
import zipfile

import psutil
import pytest

import crackscout
from crackscout.api import extras


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """An empty folder that pip takes wheels from, to install them into `site` beside it."""
    (folder := tmp_path / "wheels").mkdir()
    options = {"NO_INDEX": 1, "FIND_LINKS": folder, "TARGET": tmp_path / "site", "CONFIG_FILE": os.devnull}
    for name, value in options.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    return folder


def write_wheel(folder, name):
    with zipfile.ZipFile(folder / f"{name}-99-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{name}-99.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 99\n")
        wheel.writestr(f"{name}-99.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-99.dist-info/RECORD", "")


def test_installing_the_trainer_adds_its_libraries_and_nothing_else(wheels, tmp_path):
    names = {"onnx", "safetensors", "timm", "torch", "torchvision"}
    for name in names | {"crackscout", "ray"}:
        write_wheel(wheels, name)
    crackscout.install_trainer()
    assert {file.stem for file in (tmp_path / "site").glob("*.py")} == names


@pytest.mark.usefixtures("wheels")
def test_a_failed_install_names_its_cause():
    with pytest.raises(crackscout.CrackscoutError, match=r"could not be installed.*No matching distribution"):
        crackscout.install_trainer()


@pytest.mark.usefixtures("wheels")
def test_a_stopped_install_leaves_no_process():
    def stop(*_):
        running.extend(child for child in psutil.Process().children() if child not in before)
        raise KeyboardInterrupt

    before, running = psutil.Process().children(), []
    with pytest.raises(KeyboardInterrupt):
        crackscout.install_trainer(stop)
    assert [child.is_running() for child in running] == [False]


def test_the_desktop_build_explains_and_offers_no_install(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    for call in extras.require_trainer, crackscout.install_trainer:
        with pytest.raises(crackscout.CrackscoutError, match="desktop build cannot train") as raised:
            call()
        assert not isinstance(raised.value, crackscout.MissingTrainerError)
