"""A crew's day and an office's day, through to a new model on the crew's laptop."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from skimage.graph import route_through_array

import crackscout
from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.workspace.revisions import current_labels
from crackscout_models.synthetic.drone_photo import write_dataset
from tests.commands import free_port
from tests.driving import LEFT
from tests.labelled_wall import configured


def test_a_crews_day(drive, workspace, flight, card, tmp_path):
    crew = drive(workspace)
    page = crew.window.frames
    assert page.empty.isVisible()
    crew.type(page.import_bar.fields["site"].lineEdit(), "Mill <b>Bridge")
    crew.choose(page.import_bar.fields["element"], "pier")
    copy = Path(shutil.copytree(card, tmp_path / "card"))
    crew.drop(copy)
    crew.settle()
    rows = {row["id"]: row for row in crackscout.list_frames(workspace)}
    assert {(row["site"], row["tags"]["element"]) for row in rows.values()} == {("Mill <b>Bridge", "pier")}
    assert "Added 14 frames" in crew.window.message.text()

    repeats = {key: row["duplicate_of"] for key, row in rows.items() if row["status"] == "duplicate"}
    assert page.grid.ids == [key for key in rows if key not in repeats]
    assert page.grid.current == page.grid.ids[0]
    keeper = next(iter(repeats.values()))
    crew.click_row(page.grid, place := page.grid.ids.index(keeper))
    crew.key("D")
    crew.key("N")
    crew.settle()
    assert repeats[page.grid.ids[place + 1]] == keeper
    assert page.viewer.why.status.text() == f"It repeats {Path(rows[keeper]['path']).name}."

    crew.choose(page.shown, "With detections")
    crew.choose(page.sort, "By detections")
    counts = [rows[key]["detections"] for key in page.grid.ids if key not in repeats]
    assert counts == sorted(counts, reverse=True)
    assert min(counts) > 0
    crew.click_row(page.grid, 0)
    crew.settle()
    canvas, best = page.viewer.canvas, page.grid.current
    assert page.viewer.why.score.text() == f"Priority {rows[best]['score']:.2f}"
    crew.wait(page.viewer.panel.list.count)
    pictures = [canvas.grab().toImage()]
    for key in "UH":
        crew.key(key)
        crew.settle()
        pictures.append(canvas.grab().toImage())
    assert pictures[0] != pictures[1] != pictures[2] != pictures[0]

    wrong = page.viewer.details.detections[0]
    crew.click_at(canvas, wrong.mask.points()[0] + 0.5)
    crew.key("X")
    crew.key("F")
    crew.settle()
    assert page.viewer.details.rejected[0]
    assert "rejected" in {finding["state"] for finding in crackscout.list_findings(workspace)}
    crew.edit_chosen_frames(element="pier 4", date="2026/06/02")
    [moved] = [row for row in crackscout.list_frames(workspace) if row["date"] == "2026-06-02"]
    assert (moved["id"], moved["tags"]) == (best, {"element": "pier 4", "urgent": "yes"})

    crew.choose(page.shown, "To retake")
    crew.choose(page.map.view, "From the side")
    points, _ = page.map.plot.on_screen()
    QTest.mouseClick(page.map.plot, LEFT, pos=QPoint(*points[-1].round().astype(int).tolist()))
    assert page.catalogue.places[page.grid.current] in page.map.plot.places[np.hypot(*(points - points[-1]).T) < 2]

    crew.open("Pack up")
    pack_up = crew.window.pack_up
    crew.choose(pack_up.inspection, "Mill <b>Bridge, 2026-06-01")
    crew.settle()
    assert pack_up.verdict.text() == "Take 1 frame again before you leave."
    assert pack_up.coarseness.text().startswith("Fly closer or zoom in")
    assert [pack_up.table.model().index(0, column).data() for column in (0, 3)] == [flight[0].path.name, "blurred"]
    assert "safe to format" in pack_up.card_verdict.text()
    crew.open("Frames")
    (copy / "late.jpg").write_bytes(b"not yet scanned")
    crew.open("Pack up")
    assert pack_up.card_verdict.text().endswith("Check it again.")
    crew.click("Check a card…", copy)
    crew.settle()
    assert pack_up.card_verdict.text().startswith("Do not format")


def trace_truth(office, mask):
    """Clicks along each true crack, as a person who sees it would."""
    editor = office.window.review.closer_look.editor
    while editor.draft.sketch.items:
        office.click_row(editor.items, 0)
        office.key("Delete")
    office.key("R")
    for crack in split_instances("crack", mask):
        points = crack.mask.points()
        ends = points[
            [points[:, np.ptp(points, axis=0).argmax()].argmin(), points[:, np.ptp(points, axis=0).argmax()].argmax()]
        ]
        path = np.array(route_through_array(1 + 99.0 * (mask == 0), *ends[:, ::-1])[0])[:, ::-1]
        office.drag(editor.canvas, *(path[:: max(1, min(4, len(path) - 1))] + 0.5), path[-1] + 0.5)


def test_an_offices_day_ends_with_a_new_model_on_the_device(drive, scanned, workspace, flight, tmp_path):
    workspace = configured(workspace, '[rounds]\nverdict_labels = 2\nonly_route = "dual"\n[training]\nsteps = 50')
    office, crew, masks = drive(workspace), drive(scanned), {frame.path.name: frame.mask for frame in flight}
    office.open("Fleet")
    office.type(office.window.fleet.address, f"127.0.0.1:{free_port()}")
    office.click("Start the station")
    office.wait(lambda: "is running" in office.window.fleet.state.text())
    office.click("Enrol a device…", "laptop", tmp_path / "laptop.enrolment")
    office.settle()
    crew.drop(tmp_path / "laptop.enrolment")
    crew.wait(
        lambda: (crew.window.status.link.text(), crew.window.status.backlog.text()) == ("Connected", "Nothing to send")
    )

    office.open("Data")
    office.choose(office.window.data.split, "Use for judging new models")
    office.click("Import a folder…", write_dataset(tmp_path / "val", flight[7:]))
    office.settle()
    office.open("Review")
    office.open("Closer look")
    office.click("Choose regions to check")
    office.settle()
    desk = office.window.review.closer_look
    assert "frames left, about" in desk.left.text()
    desk.editor.brush.setValue(3)
    while desk.editor.draft:
        trace_truth(office, masks[Path(desk.editor.draft.stored.frame.path).name])
        office.key("Return")
        office.settle()
    assert desk.message.text() == "This batch is checked"
    trained_on = sum(labelling.split == "train" for labelling in current_labels(workspace).values())
    assert workspace.value("select count(*) from efforts where seconds > 0 and clicks > 0") == trained_on > 2

    office.click("Go to training")
    office.wait(lambda: "ublished" in office.window.models.verdict.text())
    assert office.window.models.verdict.text().startswith("Published")
    assert [labels for labels, _ in office.window.models.curve.points] == [0, trained_on]
    crew.wait(lambda: crew.window.status.model.text() == "Model: bridge (release 1)")

    office.click_row(office.window.models.releases, 1)
    office.click("Use this release")
    crew.wait(lambda: crew.window.status.model.text() == "Model: bridge (built-in)")
    office.open("Fleet")
    office.click_row(office.window.fleet.devices, 0)
    office.click("Revoke…", "yes")
    office.settle()
    assert office.window.fleet.devices.model().index(0, 0).data() == "laptop (revoked)"
    office.click("Stop the station")
    crew.wait(lambda: crew.window.status.link.text() == "Offline")


def test_a_watched_folder_is_scanned_until_it_is_stopped(drive, workspace, flight, tmp_path):
    crew = drive(workspace)
    (tmp_path / "incoming").mkdir()
    crew.menu("Add frames", "Watch", tmp_path / "incoming")
    shutil.copy(flight[1].path, tmp_path / "incoming")
    crew.wait(lambda: crew.window.frames.grid.ids)
    crew.click("Stop")
    crew.settle()
    assert crew.window.message.text().startswith("Added 1 frame")


def test_the_simulated_flight_stays_out_of_the_users_workspace(drive, workspace, card):
    crew = drive(workspace)
    crew.click("Try the simulated flight")
    crew.settle()
    assert "simulated" in crew.window.windowTitle()
    assert len(crew.window.frames.grid.ids) == 21  # of 22, since a repeat is stacked
    for dropped in card, card.with_name("laptop.enrolment"):  # real work must not end up in a cache
        with pytest.raises(crackscout.CrackscoutError, match="click Leave first"):
            crew.window.frames.intake.take([dropped])
    crew.click("Leave")
    crew.settle()
    assert crew.window.frames.empty.isVisible()


def test_a_problem_reaches_the_banner_in_the_apps_own_words(drive, scanned):
    office = drive(scanned)
    office.open("Models")
    office.click("Train now")
    office.wait(lambda: office.problems)
    assert (
        office.window.message.text() == "There are no training labels or verdicts for bridge; review some findings, "
        "or let the Review screen say what to label."
    )
    office.problems.clear()
