"""The crew's screens: elements, what a frame shows, limits, tag tables and messages."""

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QPushButton

import crackscout
from crackscout.gui.widgets import Message
from tests import drawing
from tests.edge_core import test_second_look
from tests.record.walls import publish

photo, taught = test_second_look.photo, test_second_look.taught  # a long crack, a doubtful one and rust


def opened_dialog(crew):
    return crew.wait(QApplication.activeModalWidget)


def test_pack_up_asks_for_a_scale_and_takes_it_by_element(workspace, drive, tmp_path):
    rng = np.random.default_rng(0)
    (card := tmp_path / "card").mkdir()
    for name in "ab":
        (card / f"{name}.jpg").write_bytes(drawing.expose(rng, drawing.plain_surface(rng, 200, 300)))
    crackscout.scan(workspace, card, site="Mill", in_place=True)
    (table := tmp_path / "tags.csv").write_text("file,element\na.jpg,pier <b>3\nb.jpg,deck\n")
    crew = drive(workspace)
    crew.menu("More", "Tags from a table", table)
    crew.open("Pack up")
    page = crew.window.pack_up
    assert page.scale_verdict.text().startswith("No scale for 2 of 2 frames")

    crew.click("Scale and material…")
    dialog = opened_dialog(crew)
    crew.click_row(dialog.table, 1)
    crew.type(dialog.scale, "near")
    crew.click_row(dialog.table, 2)
    crew.type(dialog.scale, "10")
    crew.choose(dialog.scale_kind, "feet from the surface")
    crew.type(dialog.focal, "50")
    crew.choose(dialog.material, "Prestressed")
    crew.click("Save")
    assert (dialog.table.chosen, dialog.summary.text()) == (
        ["deck"],
        "The scale must be a number above zero, not 'near'.",
    )
    dialog.scale.clear()
    crew.choose(dialog.units, "US: inches and feet")
    crew.click("Save")
    crew.settle()
    assert {row["name"]: row["values"] for row in crackscout.list_elements(workspace, 1)} == {
        "": {},
        "deck": {"units": "us"},
        "pier <b>3": {"material": "prestressed", "standoff_m": 3.048, "focal_35mm": 50},
    }
    assert page.scale_verdict.text().endswith("no distance or scale is given for deck.")
    assert page.coarseness.text().startswith("Fly closer")

    crew.click("Upload limits…")
    dialog = opened_dialog(crew)
    crew.type(dialog.fields["originals_per_inspection"], "-1")
    crew.click("Save")
    assert dialog.summary.text().startswith("Original photos per inspection: ")
    crew.type(dialog.fields["originals_per_inspection"], "0")
    crew.type(dialog.fields["megabytes_per_day"], "200")
    crew.click("Save")
    crew.settle()
    assert crackscout.Workspace(workspace.root).settings.sync == crackscout.SyncSettings(
        originals_per_inspection=0, megabytes_per_day=200
    )

    crew.open("Data")
    crew.click("Back up…", tmp_path / "backup.zip")
    crew.settle()
    assert crew.problems.pop().endswith("It lacks the originals of 2 frames scanned in place.")


def test_no_message_moves_a_button(workspace, drive):
    def buttons():
        QApplication.processEvents()
        shown = (each for each in window.findChildren(QPushButton) if each.isVisible())
        return {
            each: (each.mapTo(window, QPoint()), each.size()) for each in shown if not window.status.isAncestorOf(each)
        }

    crew, long = drive(workspace), "A long message. " * 60
    window = crew.window
    for screen in (name for name, target in window.page_buttons.items() if target.isVisible()):
        crew.open(screen)
        before = buttons()
        window.session.notice.emit(long)
        for label in window.findChildren(Message):
            label.setText(long)
        assert (buttons(), window.size().toTuple()) == (before, (1280, 720))
        assert window.message.isVisible()
        assert window.message.is_cut
        crew.click("Close")
        for label in window.findChildren(Message):
            label.clear()


def test_a_frame_measured_alone_shows_what_its_stored_findings_do(workspace, taught, photo):
    def shown():
        found = crackscout.findings_in_frame(workspace, frame_id)
        return [(item.finding.state, item.finding.doubtful, item.finding.measures, item.shape) for item in found]

    publish(workspace, taught)
    crackscout.scan(workspace, photo)
    frame_id, other = crackscout.find_frames(workspace)[0].frame.id, crackscout.Workspace(workspace.root)
    before, alone = other.data_version(), shown()
    assert other.data_version() == before
    assert sorted(doubtful for _, doubtful, *_ in alone) == [False, False, True]
    [survey] = crackscout.list_surveys(workspace)
    assert shown() == alone
    assert all(item.finding.id for item in crackscout.findings_in_frame(workspace, frame_id))

    crackscout.review(workspace, survey.doubtful[0], state="confirmed")
    crackscout.review(workspace, survey.findings[0], state="rejected")
    crackscout.set_element(workspace, 1, "", {"mm_per_px": 0.5})
    alone = shown()
    assert [(state, measures.unit) for state, _, measures, _ in alone] == [
        (state, "mm") for state in ("confirmed", "unreviewed", "rejected")
    ]
    crackscout.list_surveys(workspace)
    assert shown() == alone


def test_the_panel_lists_what_a_frame_shows_and_keeps_the_doubtful_apart(workspace, taught, photo, drive):
    def rows():
        return [panel.list.item(place).text() for place in range(panel.list.count())]

    publish(workspace, taught)
    crackscout.scan(workspace, photo, tags={"mm_per_px": "0.5"})
    crew = drive(workspace)
    viewer, panel = crew.window.frames.viewer, crew.window.frames.viewer.panel
    crack, rust = crew.wait(rows)
    row = crackscout.list_findings(workspace)[0]
    assert crack.startswith(f"{row['severity']} crack, {row['length']:.0f} mm long\n{row['max_width']:.2f} mm wide")
    assert (panel.heading.text(), rust.split()[:2], rust.split()[-1]) == ("2 findings", ["CS3", "rust"], "cm²")
    crew.click("Doubtful (1)")
    assert rows()[2].startswith("Doubtful crack")

    crew.click_row(panel.list, 0)
    crew.key("X")
    crew.wait(lambda: panel.heading.text() == "1 finding")
    assert rows()[1].startswith("Rejected crack")
    assert not viewer.why.isVisible()
    crew.key("W")
    assert viewer.why.score.isVisible()


def test_cancelling_the_clock_offset_cancels_the_scan(workspace, drive, tmp_path, monkeypatch):
    crew = drive(workspace)
    for name, answer in {"folder": tmp_path, "file_to_open": tmp_path / "track.gpx", "ask_text": None}.items():
        monkeypatch.setattr(f"crackscout.gui.dialogs.{name}", lambda *_, answer=answer: answer)
    crew.menu("Add frames", "A folder with a GPS track")
    assert not crew.window.session.capturing.is_busy


def test_a_rig_that_was_just_saved_is_offered_for_the_next_drive(workspace, drive):
    crew = drive(workspace)
    crew.open("Data")
    crackscout.save_rig(workspace, "van", {"camera_height_m": "1.5"})
    crew.open("Frames")
    crew.choose((bar := crew.window.frames.import_bar).rig, "van")
    assert bar.scan_options()["rig"] == "van"
