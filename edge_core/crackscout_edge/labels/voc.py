"""Pascal VOC: one XML file of boxes per image."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from crackscout_edge.errors import BadContentError
from crackscout_edge.labels.folders import by_stem, images_by_stem
from crackscout_edge.labels.label import Annotation, Label, LabelledFile


def read_voc(images: Path, annotations: Path) -> list[LabelledFile]:
    documents = by_stem(annotations.rglob("*.[xX][mM][lL]"), annotations)
    return [
        LabelledFile(image, partial(_read_label, documents[stem]))
        for stem, image in images_by_stem(images).items()
        if stem in documents
    ]


def _read_label(document: Path, width: int, height: int) -> Label:
    annotations = []
    try:
        for item in ElementTree.parse(document).iterfind("object"):
            left, top, right, bottom = (
                float(item.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax")
            )
            # VOC counts pixels from 1 and includes the last.
            xyxy = max(left - 1, 0), max(top - 1, 0), min(right, width), min(bottom, height)
            annotations.append(Annotation(name=item.findtext("name", ""), xyxy=xyxy))
    except (ElementTree.ParseError, ValueError) as error:
        raise BadContentError(f"{document} is not a VOC annotation with a name and box for each object") from error
    return Label(route="box", annotations=tuple(annotations))
