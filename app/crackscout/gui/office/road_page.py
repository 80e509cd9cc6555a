"""A road by chainage: its map, strip chart and sections, and the pictures of each distress."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QColor, QPainter, QPen

from crackscout import InspectionRow, RoadSurvey, SectionChange, View, list_views, set_road
from crackscout.gui import dialogs, jobs, theme
from crackscout.gui.canvas import Canvas
from crackscout.gui.office.lane_dialog import set_up_camera
from crackscout.gui.office.road_figure import RoadFigure
from crackscout.gui.page import Page
from crackscout.gui.session import Session
from crackscout.gui.table import Table
from crackscout.gui.widgets import button, choice, column, framed, menu_button, message, offer, one_of, row, set_text
from crackscout.parsing import is_earlier_visit, parse_date, parse_positive
from crackscout.phrases import describe_road, describe_visit
from crackscout_edge.reports.road_charts import road_map, strip_chart
from crackscout_edge.reports.road_listings import (
    Listing,
    change_listing,
    condition_words,
    distress_listing,
    road_caveats,
    section_listing,
)
from crackscout_edge.reports.road_rows import distress_rows, section_row
from crackscout_edge.roads.sections import Section

_FORMATS = {"csv": "spreadsheet (CSV)", "geojson": "GeoJSON", "kml": "KML"}
_IN_A_STRIP = 40  # sections


class RoadPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.road: RoadSurvey | None = None
        self._inspections: dict[int, InspectionRow] = {}
        self._section: Section | None = None
        self._changes: list[SectionChange] = []
        self._views, self._view, self._is_stale = list[View](), 0, False
        self.inspection, self.earlier = (
            choice([], self._choose_inspection, "Inspection"),
            choice([], self.refresh, "Compare"),
        )
        for box in self.inspection, self.earlier:
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToContents)
            box.setMaximumWidth(260)
        self.summary, self.caveat, self._caption = message(), message(role="muted"), message(role="muted")
        self.map, self.strip, self.photo = RoadFigure("Map"), RoadFigure("Strip chart"), Canvas()
        self.table = Table(on_choice=self._show_chosen)
        self.photo.set_layers(self._paint_view)
        self.photo.setMinimumSize(300, 170)
        self.view_buttons = {name: button(name, self._fill_table) for name in ("Sections", "Distresses")}
        one_of(self, list(self.view_buttons.values()))
        setting_up: dict[str, Callable[[], object]] = {
            "Camera and lane…": self._set_up_camera,
            "Import an alignment…": self._import_alignment,
            "Reverse the alignment": partial(self._set, reverse=True),
            "Count along the drive instead": partial(self._set, follow_drive=True),
            "First chainage…": partial(self._ask, "start_m", "What is the chainage at the start, in metres?"),
            "Length of a section…": partial(self._ask, "section_m", "How long is a section, in metres?"),
        }
        exports = {
            f"{what} as {words}…": partial(self._export, kind, what)
            for what in self.view_buttons
            for kind, words in _FORMATS.items()
        }
        menus = menu_button("Set up", setting_up), menu_button("Export", exports)
        stepping = row(self._caption, button("Next view", self._show_next_view), grow=self._caption)
        listed = column(row(*self.view_buttons.values(), self.caveat, grow=self.caveat), self.table, grow=self.table)
        self._viewer = framed(column(stepping, self.photo, grow=self.photo), width=330)
        lower = row(listed, self._viewer, grow=listed)
        self.map.setFixedWidth(330)
        top = row(self.inspection, self.earlier, self.summary, *menus, grow=self.summary)
        self.setLayout(whole := column(top, row(self.strip, self.map, grow=self.strip), lower, margin=10, grow=lower))
        whole.setStretch(1, 1)
        for figure in self.map, self.strip:
            figure.picked.connect(self._pick)
        session.overview_changed.connect(self._offer_inspections)
        session.surveying.changed.connect(self._catch_up)

    def refresh(self) -> None:
        worker, number, earlier = self.session.surveying, self.inspection.currentData(), self.earlier.currentData()
        self._is_stale = worker.is_busy
        if number is not None and not worker.is_busy:
            worker.run("Working out sections", jobs.call("survey_road", number, with_progress=True), self._show_road)
            if earlier is not None:
                date, since = (parse_date(self._inspections[each]["date"]) for each in (number, earlier))
                site = self._inspections[number]["site"]
                job = jobs.call("compare_sections", site=site, date=date, since=since, with_progress=True)
                worker.run("Comparing", job, self._show_changes)

    def _catch_up(self) -> None:
        if self._is_stale and not self.session.surveying.is_busy:
            self._refresh_if_shown()

    def _offer_inspections(self) -> None:
        before = self._inspections
        self._inspections = {item["id"]: item for item in self.session.inspections if item["family"] == "road"}
        offer(self.inspection, [(describe_visit(item), item["id"]) for item in self._inspections.values()])
        if self._inspections.keys() != before.keys():
            self._choose_inspection()

    def _choose_inspection(self) -> None:
        own = self._inspections.get(self.inspection.currentData())
        earlier = [
            (f"Changes since {item['date']}", item["id"])
            for item in self._inspections.values()
            if own and is_earlier_visit(item, own)
        ]
        offer(self.earlier, [("Not compared", None), *earlier])
        self.earlier.setVisible(bool(earlier))
        self._refresh_if_shown()

    def _show_road(self, road: RoadSurvey) -> None:
        place, self.road = self._section and (self._section.lane, self._section.from_m), road
        self._changes = self._changes if self.earlier.currentData() is not None else []
        set_text(self.summary, condition_words(road), "")
        set_text(self.caveat, " ".join(road_caveats(road)), "muted")
        self.map.show_figure(partial(road_map, road))
        self._show_section(next((item for item in road.sections if (item.lane, item.from_m) == place), None))
        self._fill_table()

    def _show_changes(self, changes: list[SectionChange]) -> None:
        self._changes = changes
        self._fill_table()

    def _fill_table(self) -> None:
        if not (road := self.road):
            return
        self._viewer.setVisible(self.view_buttons["Distresses"].isChecked())
        if self.view_buttons["Distresses"].isChecked():
            inside = {item.finding.site_id for item in (self._section or road).distresses}
            rows = [item for item in distress_rows(road) if item["id"] in inside]
            self._fill([item["id"] for item in rows], distress_listing(rows, road.units))
        elif self._changes:
            self._fill([f"change {n}" for n in range(len(self._changes))], change_listing(self._changes, road.units))
        else:
            listing = section_listing([section_row(road, section) for section in road.sections], road.units)
            self._fill([f"section {number}" for number in range(len(road.sections))], listing)

    def _fill(self, keys: list[str], listing: Listing) -> None:
        self.table.fill(
            dict(zip(keys, listing.rows, strict=True)), [words.replace(", ", "\n") for words in listing.headings]
        )

    def _pick(self, section: Section) -> None:
        assert self.road
        self._show_section(section)
        self._fill_table()
        if self.view_buttons["Sections"].isChecked() and not self._changes:
            self.table.selectRow(next(number for number, item in enumerate(self.road.sections) if item is section))

    def _show_chosen(self) -> None:
        kind, _, number = next(iter(self.table.chosen), "change ").partition(" ")
        if self.road and kind == "section":
            self._show_section(self.road.sections[int(number)])
        elif kind != "change":
            self._show_finding(kind)

    def _show_section(self, section: Section | None) -> None:
        assert self.road
        road, self._section = self.road, section
        centre = section or next((item for item in road.sections if item.surveyed_m), None)
        lane = [item for item in road.sections if centre and item.lane == centre.lane]
        first = next((number for number, item in enumerate(lane) if item is centre), 0) // _IN_A_STRIP * _IN_A_STRIP
        self.strip.show_figure(partial(strip_chart, road, lane[first : first + _IN_A_STRIP]))
        for figure in self.map, self.strip:
            figure.choose(section)
        if distresses := (section or road).distresses:
            self._show_finding(max(distresses, key=lambda item: item.finding.name == "pothole").finding.site_id)
        else:
            self._take_views([])

    def _show_finding(self, finding_id: str) -> None:
        self.session.reads.run(partial(list_views, self.workspace, finding_id), self._take_views, "views")

    def _take_views(self, views: list[View]) -> None:
        if views != self._views or not views:
            widths = [view.xyxy[2] - view.xyxy[0] for view in views] or [0]
            self._views, self._view = views, widths.index(max(widths)) - 1
            self._show_next_view()

    def _show_next_view(self) -> None:
        self._view = (self._view + 1) % max(len(self._views), 1)
        set_text(
            self._caption, f"View {self._view + 1} of {len(self._views)}" if self._views else "No distress", "muted"
        )
        if self._views:
            self.session.pictures.show(self._views[self._view].frame_id, self.photo.show_picture)
        else:
            self.photo.show_picture(None)

    def _paint_view(self, painter: QPainter, canvas: Canvas) -> None:
        painter.setPen(QPen(QColor(theme.CHOSEN), 2))
        for view in self._views:
            if canvas.picture and view.frame_id == canvas.picture.frame_id:
                painter.drawRect(canvas.to_screen_rect(view.xyxy))

    def _set_up_camera(self) -> None:
        set_up_camera(self.session, self, self.inspection.currentData())

    def _import_alignment(self) -> None:
        if file := dialogs.file_to_open(self, "The road's centre line", "GeoJSON or GPX (*.geojson *.json *.gpx)"):
            self._set(alignment=file)

    def _ask(self, name: str, question: str) -> None:
        if words := dialogs.ask_text(self, "Road", question):
            self._set(**{name: 0 if words == "0" else parse_positive(words, "a number of metres")})

    def _set(self, **values: Any) -> None:
        work = partial(set_road, self.workspace, self._inspections[self.inspection.currentData()]["site"], **values)
        self.session.writes.run(work, lambda road: self.session.report(describe_road(road)))

    def _export(self, kind: str, what: str) -> None:
        visit = self._inspections[self.inspection.currentData()]
        if out := dialogs.file_to_save(self, what, f"{what.lower()}-{visit['date']}.{kind}"):
            chosen: Any = {"site": visit["site"], "date": parse_date(visit["date"]), "distresses": what == "Distresses"}
            job = jobs.call("export_sections", kind, out, replace=True, with_progress=True, **chosen)
            self.session.chores.run("Writing", job, lambda _: self.session.report(f"Wrote {out}."))
