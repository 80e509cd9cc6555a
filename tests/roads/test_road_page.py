from datetime import date

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import crackscout
from crackscout_models.synthetic.roadway import LANE_M
from tests.driving import LEFT
from tests.gui.conftest import drive as drive
from tests.roadway import SHORT_DRIVE


def test_a_lane_is_marked_and_its_sections_are_browsed_and_exported(drive, driven, tmp_path):
    crackscout.tag_frames(driven, crackscout.find_frames(driven), dict.fromkeys(SHORT_DRIVE.tags, ""))
    app = drive(driven)
    page = app.window.road
    app.wait(app.window.page_buttons["Road"].isVisible)
    app.open("Road")
    assert page.summary.text() == "100 m not rated"
    assert "no lane is marked" in page.caveat.text()

    app.menu("Set up", "Camera and lane")
    dialog = app.wait(QApplication.activeModalWidget)
    app.click("Save")
    app.wait(lambda: "both edges" in dialog.hint.text() and dialog.canvas.picture)
    for side in -1, 1:
        ends = (SHORT_DRIVE.to_picture(0) @ [side * LANE_M / 2, SHORT_DRIVE.chainages[0] + m, 1] for m in (3, 12))
        app.drag(dialog.canvas, *(end[:2] / end[2] for end in ends))
    app.click("Save")
    app.wait(lambda: "width must be a number" in dialog.hint.text())  # since every size would rest on a guess
    app.type(dialog.fields["lane_width_m"], str(LANE_M))
    app.type(dialog.fields["field_of_view_deg"], "75")
    app.type(dialog.fields["rig"], "van")
    app.click("Save")
    app.wait(lambda: page.road and not page.road.without_ground)
    app.settle()
    assert "lane_edges" in crackscout.tags_of_rig(crackscout.Workspace(driven.root), "van")
    assert "not rated" not in page.summary.text()

    QTest.mouseClick(page.strip, LEFT, pos=QPoint(page.strip.width() - 80, 100))
    assert page.table.chosen == ["section 1"]
    app.click("Distresses")
    assert page.table.model().rowCount() == sum(item.from_m > 50 for item in SHORT_DRIVE.defects)
    app.click_row(page.table, 0)
    app.settle()
    assert page.photo.picture.frame_id in {
        view.frame_id for view in crackscout.list_views(driven, page.table.chosen[0])
    }
    app.menu("Export", "Sections as KML", tmp_path / "sections.kml")
    app.wait((tmp_path / "sections.kml").exists)

    assert crackscout.list_elements(driven, 1)[0]["without_scale"] == {}
    first_few = sorted(crackscout.find_frames(driven), key=lambda stored: stored.shot)[:10]
    crackscout.move_frames(driven, first_few, day=date(2020, 1, 1))
    app.wait(page.earlier.isVisible)
    app.click("Sections")
    app.choose(page.earlier, "Changes since 2020-01-01")
    app.settle()
    assert page.table.model().rowCount() == len(crackscout.compare_sections(driven, site="a10"))
    app.click_row(page.table, 0)
    assert page.table.chosen == ["change 0"]
