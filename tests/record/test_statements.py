"""The rules for whose word stands, over any history."""

from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.survey.inspection import site_key
from crackscout_edge.survey.statements import Statement, overruled, standing, succession

FIELDS = "state", "note", "severity"
# Each edit is made in the office or on the device, and the device may or may not sync before it.
HISTORIES = st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from(FIELDS), min_size=1), st.booleans()), max_size=12)


def played(history):
    """Returns what the office holds in the end, and each side's last value of each field."""
    office, device, last = {}, {}, {}

    def sync():
        office.update({key: statement._replace(hops=1) for key, statement in device.items()})

    for number, (in_office, fields, syncs_first) in enumerate(history):
        if syncs_first:
            sync()
        own, values = office if in_office else device, dict.fromkeys(fields, f"<{number}>")
        follows = succession(own.values(), fields)
        key = str(hash((number, 7)))  # in no useful order
        own[key] = Statement(key, 0, "", "", values, frozenset(follows["replaces"]), follows["generation"])
        last |= {(in_office, field): value for field, value in values.items()}
    sync()
    return list(office.values()), last


@given(HISTORIES, st.randoms(use_true_random=False))
def test_on_each_field_the_office_wins_and_the_crews_last_word_shows_in_any_order_of_arrival(history, rng):
    statements, last = played(history)
    rng.shuffle(statements)
    for field in FIELDS:
        heads = standing(statements, field)
        expected = [last[in_office, field] for in_office in (True, False) if (in_office, field) in last]
        assert [head.values[field] for head in heads] == expected
        assert [word.value for word in overruled(heads, field, next(iter(expected), None))] == expected[1:]


@given(st.text())
def test_a_sites_key_is_its_own_key(name):
    assert site_key(site_key(name)) == site_key(name) == site_key(f" {name}\t")
