from PySide6.QtCore import Qt

import crackscout


def places(workspace):
    return {row["id"]: (row["site"], row["date"], row["tags"]) for row in crackscout.list_frames(workspace)}


def test_an_edit_changes_only_what_was_changed_in_it(scanned, drive):
    crew = drive(scanned)
    page = crew.window.frames
    first, second = page.grid.ids[:2]
    crackscout.move_frames(scanned, crackscout.find_frames(scanned, frame_id=second), "Old Quay")
    crackscout.tag_frames(scanned, crackscout.find_frames(scanned), {"surface": "painted"})
    for name, left_over in {"site": "The next job", "date": "2026-07-01", "surface": "masonry"}.items():
        crew.type(page.import_bar.fields[name].lineEdit(), left_over)
    crew.settle()
    crew.click_row(page.grid, page.grid.ids.index(first))
    crew.click_row(page.grid, page.grid.ids.index(second), Qt.KeyboardModifier.ControlModifier)
    before = places(scanned)

    dialog = crew.start_editing()
    assert [box.currentText() for box in dialog.fields.values()] == ["", "2026-06-01", "", "painted"]
    assert not crew.button("Save").isEnabled()
    crew.type(dialog.fields["date"].lineEdit(), "3/4/26")
    crew.click("Save")
    assert "year first" in dialog.summary.text()
    crew.click("Cancel")
    crew.settle()
    assert places(scanned) == before

    crew.edit_chosen_frames(element="pier 4", surface=" ")
    assert places(scanned) == before | {
        first: ("Mill Bridge", "2026-06-01", {"element": "pier 4"}),
        second: ("Old Quay", "2026-06-01", {"element": "pier 4"}),
    }
