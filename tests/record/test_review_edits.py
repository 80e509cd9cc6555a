"""Verdicts on many findings, undo, redrawn outlines and moved widths."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import crackscout
from crackscout import Annotation, Label, Mask, get_finding
from crackscout_edge.geometry.mask_parts import outside
from crackscout_edge.survey.statements import Retraction
from crackscout_edge.workspace import revisions
from tests import drawing
from tests.commands import invoke, invoke_json
from tests.record.checks import findings_of, recomputed
from tests.record.pier import longest, rows, sync


def test_the_review_commands_say_what_they_did_as_json(field, flown):
    crack, here = longest(field), ("-w", field.root)
    assert invoke_json("review", crack.id.upper(), "--gauged-in", 0.1, *here) == [
        {"id": crack.id, "gauged_width_mm": 2.54}
    ]
    [part] = invoke_json("split", crack.id, "0,0,100,224", *here)
    [added] = invoke_json("add", flown[1][0].id[:8], "5,8", "50,8", *here)
    assert {part["id"], added["id"]} <= rows(field).keys()
    assert invoke_json("merge", crack.id, part["id"], *here) == [{"id": crack.id, "absorbed": part["id"]}]
    assert get_finding(field, part["id"]).measures.length == pytest.approx(crack.measures.length, rel=0.05)


def test_many_verdicts_are_recorded_together_or_not_at_all(field):
    ids, here = list(rows(field)), ("-w", field.root)
    refused = invoke("review", *ids, "0badf00d", "--state", "rejected", *here, check=False)
    assert ("'0badf00d'" in refused.stderr, rows(field, "state")) == (True, {key: ["unreviewed"] for key in ids})
    said = invoke_json("review", *ids, ids[0], "--state", "rejected", *here)
    assert said == [{"id": key, "state": "rejected"} for key in ids]
    assert rows(field, "state") == {key: ["rejected"] for key in ids}
    assert invoke_json("undo", *here) == [{"ids": ids}]
    assert "nothing to undo" in invoke("undo", *here, check=False).stderr


def without_spare_ids(found):
    """An id that was issued in the meantime is never withdrawn."""
    return {key: replace(item, other_ids=()) for key, item in found.items()}


def test_each_edit_is_undone_and_the_record_only_grows(field, tmp_path):
    crack, other = longest(field), get_finding(field, min(rows(field, "length").items(), key=lambda row: row[1])[0])
    stored = crackscout.resolve_frame(field, crack.best_view.frame_id)
    edits = [
        lambda: crackscout.review(field, crack, state="confirmed", note="leaks"),
        lambda: crackscout.review_findings(field, [crack.id, other.id], state="rejected"),
        lambda: crackscout.merge_findings(field, other, crack),
        lambda: crackscout.split_finding(field, *crackscout.find_finding(field, crack.id), (0, 0, 100, 224)),
        lambda: crackscout.add_finding(field, stored, "crack", [(5, 8), (50, 8)]),
        lambda: crackscout.redraw_finding(field, crack, stored, Annotation(name="rust", xyxy=(10, 10, 90, 90))),
    ]
    states = []
    for edit in edits:
        states.append(findings_of(field))
        edit()
        assert findings_of(field) != states[-1]
    recorded = set(field.column("select id from revisions"))
    while states:
        crackscout.undo_edit(field)
        assert without_spare_ids(findings_of(field)) == without_spare_ids(states.pop())
    assert findings_of(field) == recomputed(field, tmp_path / "copy")
    assert set(field.column("select id from revisions")) > recorded


def test_an_undo_reaches_the_office_even_before_what_it_takes_back(pair, tmp_path):
    device, office = pair
    late = crackscout.Workspace(shutil.copytree(office.root, tmp_path / "late"))
    crackscout.review(device, crack := longest(device), state="rejected")
    sync(device, office)
    assert get_finding(office, crack.id).state == "rejected"
    crackscout.undo_edit(device)
    sync(device, office)
    for content in device.column("select content from revisions order by rowid desc"):
        revisions.append(late, content, hops=1)
    assert [get_finding(side, crack.id).state for side in (office, late)] == ["unreviewed"] * 2
    assert crackscout.last_edit(office) is None  # the crew's edits are not the office's to undo


def test_a_device_cannot_take_back_what_the_office_said(pair):
    device, office = pair
    crackscout.review(office, crack := longest(office), state="confirmed")
    retraction = Retraction(revision_id=office.value("select revision_id from statements"))
    retraction_id = revisions.write(device, crack.best_view.frame_id, retraction, None)
    sync(device, office)
    assert retraction_id in office.column("select id from revisions")
    assert get_finding(office, crack.id).state == "confirmed"


def test_what_a_redrawn_crack_leaves_out_no_longer_counts_in_any_view(field, flown):
    crack, stored = longest(field), crackscout.resolve_frame(field, flown[1][0].id)
    mask = crackscout.outlines_of_frame(field, stored.frame.id)[crack.id].mask
    for cut_px in 50, 100:  # the second time, it is cut from a person's outline
        shorter = mask.without(Mask.from_pixels(np.ones((224, mask.left + cut_px))))
        crackscout.redraw_finding(field, crack, stored, Annotation.of_mask("crack", shorter))
        lost = crack.measures.length - get_finding(field, crack.id).measures.length
        assert lost == pytest.approx(0.2 * cut_px, abs=3)
        assert crackscout.outlines_of_frame(field, stored.frame.id)[crack.id].mask == shorter
    assert [state for [state] in rows(field, "state").values()].count("rejected") == 2

    other = get_finding(
        field, next(key for key, [state] in rows(field, "state").items() if key != crack.id and state != "rejected")
    )
    both = get_finding(field, crack.id).measures.length + other.measures.length
    crackscout.merge_findings(field, crack, other)
    assert get_finding(field, crack.id).measures.length == pytest.approx(both, abs=3)


def test_a_crack_is_drawn_whole_after_a_part_of_it_was_checked(field, flown):
    crack, stored = longest(field), crackscout.resolve_frame(field, flown[1][2].id)
    whole = crackscout.outlines_of_frame(field, stored.frame.id)[crack.id].mask
    part = Annotation.of_mask("crack", outside(whole, [(0, 0, 40, 224), (100, 0, 288, 224)]))
    crackscout.save_label(field, stored, Label(route="mask", annotations=[part], checked=[(0, 30, 100, 100)]))
    crackscout.list_findings(field)
    assert crackscout.outlines_of_frame(field, stored.frame.id)[crack.id].xyxy[::2] == (40, 288)


def test_a_finding_redrawn_as_another_class_keeps_its_id_and_note(field):
    crack, here = longest(field), ("-w", field.root)
    crackscout.review(field, crack, note="leaks")
    corners = "10,10", "90,10", "90,60"
    invoke("add", crack.best_view.frame_id, *corners, "--as", "polygon", "--class", "rust", "--redraw", crack.id, *here)
    after = rows(field, "class", "note", "area", "state", "length")
    assert after[crack.id][:3] == ["rust", "leaks", pytest.approx(80 * 50 / 2 * 0.2**2, rel=0.03)]
    assert ["crack", "", None, "rejected", pytest.approx(crack.measures.length, rel=0.05)] in after.values()


def test_a_width_is_read_where_a_person_puts_it(workspace, tmp_path):
    wall, line = (
        drawing.plain_surface(rng := np.random.default_rng(2), 200, 700),
        drawing.wavy_line(rng, (350, 100), 640, 0),
    )
    for part, width in zip(np.array_split(line, 2), (5, 2), strict=True):
        drawing.engrave(wall, part, width, 0.75)
    (tmp_path / "a.jpg").write_bytes(drawing.expose(rng, wall))
    crackscout.scan(workspace, tmp_path / "a.jpg")
    before, here, (x, y) = longest(workspace), ("-w", workspace.root), line[len(line) * 7 // 8]
    [row] = invoke_json("width", before.id, f"{x},{y + 10}", *here)
    assert (before.measures.max_width.best, row["max_width"]) == pytest.approx((5, 2), abs=0.6)
    assert np.array(row["max_width_at"].split(), float) == pytest.approx((x, y), abs=10)
    assert "no width was measured there" in invoke("width", before.id, f"{x},{y + 70}", *here, check=False).stderr
    invoke("width", before.id, "greatest", *here)
    assert longest(workspace) == before
