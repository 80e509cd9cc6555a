import json
import shutil
import subprocess
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import cv2
import ezdxf
import numpy as np
import pymupdf
import pytest
import shapely
from ezdxf.tools.text import MTextParser, TokenType
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout import Spot
from crackscout_edge.geometry import boxes
from crackscout_edge.mapping.crack_map import MappedFinding
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.reports.drawing import scale_bar, spread_out
from crackscout_edge.reports.dxf import plain
from crackscout_edge.reports.finding_pictures import draw_finding
from crackscout_edge.reports.map_sheets import plan_sheets
from crackscout_edge.survey.finding import Measures, Width
from tests.commands import invoke, invoke_json
from tests.visits import FIRST, SECOND

NASTY = "50%%c ^J \\U+00D8 \\P{x}\n0\nEOF é 桥 <b>"


def text_of(file):
    return unicodedata.normalize("NFKC", " ".join(" ".join(page.get_text().split()) for page in pymupdf.open(file)))


def test_a_second_visits_report_says_who_what_where_and_what_changed(visits, tmp_path):
    here, ids = ("--date", SECOND, "-w", visits.workspace.root), visits.first_ids
    cv2.imwrite(str(logo := tmp_path / "logo.png"), np.zeros((40, 900, 4), np.uint8))
    invoke("details", "client=County <roads>", "Structure number=B-12", "inspector=first", "--date", FIRST, *here[2:])
    [details] = invoke_json(
        "details", f"logo={logo}", "company=Us", "summary=Two have grown.", "recommendations=Seal.", *here
    )
    assert list(details) == ["company", "logo", "client", "structure_number", "summary", "recommendations"]
    assert "logo cannot be used" in invoke("details", "company=Them", f"logo={__file__}", *here, check=False).stderr
    invoke("elements", "--element", "pier 2", "number=210", "quantity=4", "unit=m", *here)
    invoke("export", "pdf", out := tmp_path / "report.pdf", *here)
    text = text_of(out)
    for words in (
        *("Us Inspection report 1 Mill", "Structure number B-12 Client County <roads>", "Two have grown.", "Seal."),
        *("1 new, 2 grown, 1 not found, 1 not seen, 1 unchanged", "reinforced concrete pier wall", "Cracking 1130"),
        *(
            "Map 1",
            "CS4 severe",
            "Grown: wider",
            f"{ids['repaired']} on 2025-05-01 (left)",
            "3 of 4 findings are model",
        ),
    ):
        assert words in text
    assert ids["false"] not in text
    assert "Pier 2" in [title for _, title, _ in pymupdf.open(out).get_toc()]

    assert invoke_json("export", "html", tmp_path / "report.html", *here)[0]["report"] == 1

    invoke("export", "pdf", out, "--confirmed", "--replace", *here)
    assert "Findings 1 (crack: 1)" in text_of(out)
    assert "Left out 3 more that nobody has reviewed" in text_of(out)
    assert text_of(out).count("It has not been confirmed this time") == 2


def test_one_issue_has_one_number_in_all_its_formats_and_a_draft_has_none(visits, tmp_path):
    def export(kind, **options):
        return crackscout.export_findings(
            visits.workspace, kind, tmp_path / f"out.{kind}", date=FIRST, replace=True, **options
        )

    assert (export("pdf", draft=True), crackscout.list_reports(visits.workspace)) == (None, [])
    assert "DRAFT, not issued" in text_of(tmp_path / "out.pdf")
    assert "Signature" not in text_of(tmp_path / "out.pdf")
    assert [export("pdf"), export("html"), export("pdf")] == [1, 1, 1]
    rows = [row for row in crackscout.list_findings(visits.workspace, date=FIRST) if row["state"] != "rejected"]
    crackscout.set_report_details(visits.workspace, 1, {"summary": "On second thoughts."})
    assert export("html") == 2
    first, second = crackscout.list_reports(visits.workspace)
    assert [[Path(file).name for file in each["files"]] for each in (first, second)] == [
        ["0001.pdf", "0001.html"],
        ["0002.html"],
    ]
    assert Path(first["file"]).read_bytes() == (tmp_path / "out.pdf").read_bytes()
    kept = json.loads(Path(first["data"]).read_bytes())["findings"]
    assert {row["id"]: row["max_width"] for row in kept} == {row["id"]: row["max_width"] for row in rows}


def test_a_minor_crack_has_only_its_row(visits, tmp_path):
    minor = [visits.first_ids[name] for name in ("longer", "repaired")]
    crackscout.review_findings(visits.workspace, minor, inspection_id=1, severity="CS1")
    crackscout.export_findings(visits.workspace, "html", out := tmp_path / "out.html", date=FIRST)
    page = out.read_text(encoding="utf-8")
    assert (page.count('alt="Finding'), [page.count(key) for key in minor]) == (3, [1, 1])


@pytest.fixture
def drawn(visits, tmp_path):
    crackscout.review_findings(visits.workspace, [visits.first_ids["same"]], inspection_id=1, note=NASTY)
    frame = crackscout.resolve_frame(visits.workspace, visits.shots[0].id)
    mask = crackscout.Mask.from_pixels(np.ones((40, 100), bool), 230, 290)
    crackscout.add_outline(visits.workspace, frame, crackscout.Annotation.of_mask("spall", mask))
    invoke("export", "dxf", out := tmp_path / "mill.dxf", "--date", FIRST, "-w", visits.workspace.root)
    return out, [row for row in crackscout.list_findings(visits.workspace, date=FIRST) if row["state"] != "rejected"]


def test_the_drawing_is_in_millimetres_and_agrees_with_the_list(drawn, visits):
    out, rows = drawn
    drawing = ezdxf.readfile(out)
    assert (drawing.units, drawing.audit().errors) == (ezdxf.units.MM, [])
    lines = {name: drawing.modelspace().query(f'LWPOLYLINE[layer=="{name}"]') for name in ("crack", "spall")}
    drawn_length = sum(shapely.LineString(line.get_points("xy")).length for line in lines["crack"])
    assert drawn_length == pytest.approx(sum(row["length"] or 0 for row in rows), rel=0.02)
    [spall] = lines["spall"]
    assert shapely.Polygon(spall.get_points("xy")).area == pytest.approx(40 * 100 * 0.25, rel=0.04)
    heights = {line.get_xdata("CRACKSCOUT")[0].value: line.get_points("y")[0][0] for line in lines["crack"]}
    assert heights[visits.first_ids["same"]] > heights[visits.first_ids["repaired"]] > 0
    assert heights.keys() == {row["id"] for row in rows if row["class"] == "crack"}
    [image] = drawing.modelspace().query("IMAGE")
    assert cv2.imread(str(out.with_name(image.image_def.dxf.filename))).shape[1] == image.dxf.image_size.x
    assert image.dxf.u_pixel.x == pytest.approx(0.5, rel=0.02)


@pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="GDAL is not installed")
def test_gdal_opens_the_drawing_and_users_text_stays_text(drawn):
    command = ["ogr2ogr", "--config", "DXF_ENCODING", "UTF-8", "-f", "GeoJSON", "/vsistdout/", drawn[0]]
    found = [
        each["properties"]
        for each in json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["features"]
    ]
    assert {"crack", "spall", "map labels"} <= {each["Layer"] for each in found}
    assert [each["Text"] for each in found if each["Layer"] == "map notes"] == [NASTY.replace("\n", " ")]


@given(st.text("%^\\U+cdMP{}<;\n\r J0", min_size=1))
def test_any_text_reads_back_as_it_was_typed(text):
    words = "".join(token.data for token in MTextParser(plain(text)) if token.type == TokenType.WORD)
    assert words == "".join(text.split())
    assert "\n" not in plain(text)


@pytest.mark.parametrize(
    ("longest", "unit", "units", "words"),
    [
        (730, "mm", "metric", "500 mm"),
        (2400, "mm", "metric", "2 m"),
        (6e6, "mm", "metric", "5 km"),
        (2400, "mm", "us", "5 ft"),
        (20, "mm", "us", "0.5 in"),
        (100, "px", "us", "100 px"),
    ],
)
def test_a_scale_bar_is_a_round_length(longest, unit, units, words):
    assert scale_bar(longest, unit, units)[1] == words


def test_numbers_in_a_crowd_keep_apart():
    plates = np.array(
        spread_out([np.array([100.0 + n, 100]) for n in range(10)], [np.array([30, 20])] * 10, np.array([300, 300]))
    )
    assert not np.triu(boxes.intersection(plates[:, None], plates[None]), 1).any()


def test_a_crowded_map_is_cut_into_sheets_that_number_each_finding_once():
    placement = Placement((400, 300), np.array([[250, 0, 200], [0, 250, 150], [0, 0, 1.0]]), 0, 1)
    surface = Surface(3, None, "px", None, False, False, {"a": placement}, {}, frozenset())
    starts = np.random.default_rng(0).uniform(0, 290, (200, 2))
    findings = [MappedFinding(n, None, {3: shapely.LineString([at, at + 5])}) for n, at in enumerate(starts)]
    overview, *parts = plan_sheets(surface, findings)
    assert (overview.findings, overview.parts, parts[0].name) == ((), parts, "3.1")
    assert sorted(item.number for part in parts for item in part.findings) == list(range(200))
    assert max(len(part.findings) for part in parts) <= 45
    assert [sheet.name for sheet in plan_sheets(surface, findings[:45])] == ["3"]


def test_the_close_view_of_a_wide_crack_shows_both_its_edges():
    photo = np.full((1000, 1500, 3), 200, np.uint8)
    photo[350:650] = 20
    placement = Placement((1500, 1000), np.array([[901, 0, 750], [0, 901, 500], [0, 0, 1.0]]), 0, 1)
    surface = Surface(1, None, "px", None, False, False, {"a": placement}, {}, frozenset())
    measures = Measures("px", None, 1400, (1400, 300), None, Width(300, 280, 320), Spot("a", 750, 500))
    item = MappedFinding(
        1, SimpleNamespace(measures=measures, condition_state=3), {1: shapely.LineString([(50, 500), (1450, 500)])}
    )
    detail = draw_finding(surface, item, "metric", lambda *_: photo)[:, -100:]
    assert min(detail[:20].mean(), detail[-20:].mean()) > 3 * detail[150:190].mean()
