import os

import crackscout
from crackscout.gui import dialogs
from tests.trial import put_on_trial


def test_a_model_is_judged_with_one_key_a_place_and_its_refusal_can_be_looked_at(drive, scanned, seed):
    count, office = put_on_trial(scanned, seed).disputes, drive(scanned)
    page = office.window.models
    office.open("Models")
    assert f"differ in {count} places" in page.verdict.text()
    office.click("Judge…")
    for key in ["N", "Left"] + ["Y"] * count:  # the first answer is taken back
        office.wait(lambda: page.judging.picture.pixels is not None)
        assert page.judging.question.text() == "Is this a crack?"
        office.key(key)
    office.settle()
    assert f"Not published: it is right in 0 of {count} places" in page.verdict.text()
    office.click("See why…")
    office.key("Right")
    assert page.judging.question.text() == "The new model misses this crack."
    assert page.judging.position.text() == f"2 of {len(crackscout.refusal_examples(scanned))}"
    office.key("Escape")
    assert page.train_button.isVisible()
    office.menu("Teach from outlines", "efflorescence")
    office.wait(lambda: office.problems)
    assert "outlines" in office.problems.pop()


def test_training_without_the_trainer_installs_it_only_once_the_user_agrees(drive, workspace, tmp_path, monkeypatch):
    """The workers start with torch hidden, and pip has nowhere to fetch it from."""
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name, value in {
        "NO_INDEX": 1,
        "IGNORE_INSTALLED": 1,
        "FIND_LINKS": tmp_path,
        "CONFIG_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    office, questions, answers = drive(workspace), [], [False, True]
    monkeypatch.setattr(dialogs, "agrees", lambda *asked: questions.append(asked[-1]) or answers.pop(0))
    office.open("Models")
    office.click("Train now")
    office.wait(lambda: questions)
    assert "3 GB to download" in questions[0]
    assert not office.window.session.installing.is_busy
    office.click("Train now")
    office.wait(lambda: office.problems)
    assert "PyTorch could not be installed" in office.problems.pop()
    assert office.window.models.train_button.isEnabled()
