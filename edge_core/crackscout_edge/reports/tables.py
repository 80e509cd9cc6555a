"""CSV, GeoJSON and KML. What users typed stays text in each."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crackscout_edge.reports.rows import FIELDS

Row = Mapping[str, Any]
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_csv(rows: Sequence[Row]) -> bytes:
    """With a byte order mark, without which Excel garbles accents."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(FIELDS)
    for row in rows:
        writer.writerow(
            f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value for value in row.values()
        )
    return text.getvalue().encode("utf-8-sig")


def as_geojson(rows: Sequence[Row]) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": row,
        }
        for row in rows
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False).encode()


def as_kml(rows: Sequence[Row]) -> bytes:
    """Viewers render names and descriptions as HTML, so users' text goes only into typed data fields."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = "Findings"
    # Without a balloon of our own, a viewer builds one from every field and renders the markup in it.
    balloon = SubElement(SubElement(document, "Style", id="finding"), "BalloonStyle")
    safe = ("state", "length", "max_width_high", "unit", "position_of")
    SubElement(balloon, "text").text = "<b>$[name]</b>" + "".join(f"<br/>{name}: $[findings/{name}]" for name in safe)
    schema = SubElement(document, "Schema", name="findings", id="findings")
    for name in FIELDS:
        numeric = any(isinstance(row[name], int | float) for row in rows)
        SubElement(schema, "SimpleField", name=name, type="double" if numeric else "string")
    for row in rows:
        placemark = SubElement(document, "Placemark")
        SubElement(placemark, "name").text = row["id"]
        SubElement(placemark, "styleUrl").text = "#finding"
        data = SubElement(SubElement(placemark, "ExtendedData"), "SchemaData", schemaUrl="#findings")
        for name, value in row.items():
            if value not in (None, ""):
                SubElement(data, "SimpleData", name=name).text = _NOT_XML.sub(" ", str(value))
        if row["lat"] is not None:
            SubElement(SubElement(placemark, "Point"), "coordinates").text = f"{row['lon']},{row['lat']}"
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)
