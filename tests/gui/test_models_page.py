import crackscout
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
