"""The report as HTML and as PDF, from the same blocks."""

import base64
import io
from collections import Counter
from typing import Any

from crackscout_edge.reports.blocks import report_blocks, title_of
from crackscout_edge.reports.contents import Report
from crackscout_edge.reports.illustrations import Illustrations
from crackscout_edge.workspace.issued_reports import Issue

_MARGIN_PT = 46
_GREY = 0.36, 0.4, 0.45


def as_html(report: Report, pictures: Illustrations, issue: Issue | None) -> bytes:
    """Returns the report as one page that holds its own pictures. Without an `issue`, it is a draft."""

    def inline(content: bytes, kind: str) -> str:
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

    head, blocks = report_blocks(report, pictures, issue, inline, paper=False)
    return "".join([head.lstrip(), *blocks, "</body></html>\n"]).encode()


def as_pdf(report: Report, pictures: Illustrations, issue: Issue | None) -> bytes:
    """Returns the report on A4 paper, or in US units on letter. Without an `issue`, it is a draft."""
    import pymupdf  # slow to import, and only this needs it

    files, count = pymupdf.Archive(), Counter[str]()

    def archive(content: bytes, kind: str) -> str:
        count[kind] += 1
        files.add((content, name := f"{count[kind]}.{kind}"))
        return name

    head, blocks = report_blocks(report, pictures, issue, archive, paper=True)
    page = pymupdf.paper_rect("letter" if report.survey.report_units == "us" else "a4")
    body = page + (_MARGIN_PT, _MARGIN_PT, -_MARGIN_PT, -_MARGIN_PT)  # noqa: RUF005  (a Rect, not a tuple)
    draft, outline = io.BytesIO(), []
    writer = pymupdf.DocumentWriter(draft)
    device, top, number = writer.begin_page(page), body.y0, 1

    def note_heading(position: Any) -> None:
        if position.heading == 2 and position.open_close & 1 and position.text:
            outline.append([1, position.text, number])

    for block in blocks:  # each is laid out alone, and moves to a new page rather than break
        story = pymupdf.Story(head + block, archive=files)
        more, filled = story.place((body.x0, top, body.x1, body.y1 + page.height))
        needs_page = top > body.y0 and (more or filled[3] > body.y1)
        while True:
            if needs_page:
                writer.end_page()
                device, top, number = writer.begin_page(page), body.y0, number + 1
            needs_page, filled = story.place((body.x0, top, body.x1, body.y1))
            story.element_positions(note_heading)
            story.draw(device)
            if not needs_page:
                break
        top = filled[3]
    writer.end_page()
    writer.close()
    with pymupdf.open(stream=draft.getvalue()) as document:
        for index in range(len(document)):
            footer = f"{title_of(issue)}, page {index + 1} of {len(document)}"
            document[index].insert_text((body.x0, page.y1 - 26), footer, fontsize=8, color=_GREY)
        document.set_toc(outline)
        document.set_metadata({"title": f"{title_of(issue)}: {report.survey.inspection.site}", "creator": "crackscout"})
        document.subset_fonts()
        return document.tobytes(deflate=True, garbage=1)
