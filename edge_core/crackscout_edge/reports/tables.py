"""CSV, GeoJSON and KML. What users typed stays text in each."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crackscout_edge.reports.rows import FIELDS, as_row, file_name
from crackscout_edge.survey.survey import Survey

Row = Mapping[str, Any]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Line(NamedTuple):
    name: str  # never a user's text
    lat_lon: Sequence[Sequence[float]]
    colour: str  # as #rrggbb


class Layer(NamedTuple):
    """What a file's rows are."""

    name: str
    fields: tuple[str, ...]
    in_balloon: tuple[str, ...]  # those that never hold a user's text
    lines: Sequence[Line] | None = None  # one for each row; without them a row is a point, at its lat and lon


_FINDINGS = Layer("findings", FIELDS, ("state", "length", "max_width_high", "unit", "position_of"))


def as_csv(rows: Sequence[Row], layer: Layer) -> bytes:
    """Returns the rows as CSV, with the byte order mark without which Excel garbles accents."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(layer.fields)
    for row in rows:
        writer.writerow(
            f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value for value in row.values()
        )
    return text.getvalue().encode("utf-8-sig")


def as_geojson(rows: Sequence[Row], layer: Layer) -> bytes:
    """Returns the rows as features. One that has no position has no geometry."""

    def geometry(number: int, row: Row) -> object:
        if layer.lines:
            return {"type": "LineString", "coordinates": [place[::-1] for place in layer.lines[number].lat_lon]}
        return None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}

    features = [{"type": "Feature", "geometry": geometry(n, row), "properties": row} for n, row in enumerate(rows)]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False).encode()


def as_kml(rows: Sequence[Row], layer: Layer) -> bytes:
    """Returns the rows as KML. Viewers render names and descriptions as HTML, so users' text is only in data fields."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = layer.name.capitalize()
    for colour in sorted({line.colour for line in layer.lines or ()}) or [""]:
        style = SubElement(document, "Style", id=f"look{colour[1:]}")
        if layer.lines:
            pen = SubElement(style, "LineStyle")
            SubElement(pen, "color").text = f"ff{colour[5:]}{colour[3:5]}{colour[1:3]}"
            SubElement(pen, "width").text = "6"
        # Without a balloon of our own, a viewer builds one from every field and renders the markup in it.
        facts = "".join(f"<br/>{name}: $[{layer.name}/{name}]" for name in layer.in_balloon)
        SubElement(SubElement(style, "BalloonStyle"), "text").text = f"<b>$[name]</b>{facts}"
    schema = SubElement(document, "Schema", name=layer.name, id=layer.name)
    for name in layer.fields:
        numeric = any(isinstance(row[name], int | float) for row in rows)
        SubElement(schema, "SimpleField", name=name, type="double" if numeric else "string")
    for row, line in zip_longest(rows, layer.lines or ()):
        placemark = SubElement(document, "Placemark")
        SubElement(placemark, "name").text = line.name if line else row["id"]
        SubElement(placemark, "styleUrl").text = f"#look{line.colour[1:] if line else ''}"
        data = SubElement(SubElement(placemark, "ExtendedData"), "SchemaData", schemaUrl=f"#{layer.name}")
        for name, value in row.items():
            if value not in (None, ""):
                SubElement(data, "SimpleData", name=name).text = _NOT_XML.sub(" ", str(value))
        if line:
            SubElement(path := SubElement(placemark, "LineString"), "tessellate").text = "1"
            SubElement(path, "coordinates").text = " ".join(f"{lon},{lat}" for lat, lon in line.lat_lon)
        elif row["lat"] is not None:
            SubElement(SubElement(placemark, "Point"), "coordinates").text = f"{row['lon']},{row['lat']}"
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


WRITERS = {"csv": as_csv, "geojson": as_geojson, "kml": as_kml}


def findings_file(survey: Survey, format: str, *, confirmed_only: bool) -> bytes:
    """Returns the reported findings in one of the `WRITERS`' formats.

    It names photos without their folders: the file goes to clients, and a path may name a user or another job.
    """
    rows = [
        {**as_row(survey, finding), "best_path": file_name(finding.best_view.path)}
        for finding in survey.reported(confirmed_only=confirmed_only)
    ]
    return WRITERS[format](rows, _FINDINGS)
