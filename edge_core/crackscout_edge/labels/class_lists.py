"""A dataset's list of classes, under the names and in the forms that tools give it."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import yaml

from crackscout_edge.labels.folders import nearby_folders, read_lines
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

Colours = dict[tuple[int, ...], str]
_FILE_NAMES = (  # the likeliest first
    r".*\.ya?ml",
    r"classes\.txt",
    r".*\.(names|labels)",
    r"(_|predefined_)?(class(es)?|labels?|categories)[-_]?(names?|list|map|dict|colou?rs)?\.txt",
    r"_?class(es)?[-_]?(names?|list|map|dict|colou?rs)?\.csv",
    r"notes\.json",  # Label Studio's
)
_RGB = r"(?P<r>\d{1,3})[ ,;\t]+(?P<g>\d{1,3})[ ,;\t]+(?P<b>\d{1,3})"
_LINES = (
    rf"(?P<name>[^:]+):\s*(?:{_RGB})?\s*:.*",  # CVAT's labelmap.txt
    rf"(?P<name>\D[^:,;]*?)[ :,;\t]+{_RGB}",
    rf"{_RGB}[ ,;\t]+(?P<name>\D.*)",
    r"(?P<number>\d{1,5})\s*[ :,;\t=]\s*(?P<name>[^\d\s].*)",
    r"(?P<name>\D[^:,;]*?)\s*[:,;\t=]\s*(?P<number>\d{1,5})",
    r"(?P<name>.*?):?",
)


class ClassList(NamedTuple):
    file: Path
    names: dict[int, str]  # by the numbers that it states, or else from 0
    colours: Colours


def is_class_list(path: Path) -> bool:
    return any(re.fullmatch(pattern, path.name, re.IGNORECASE) for pattern in _FILE_NAMES)


def find_class_list(folder: Path) -> ClassList | None:
    """Returns the list that lies nearest to a folder of labels."""
    for place in nearby_folders(folder):
        files = sorted(filter(is_class_list, place.glob("[!.]*")))
        for file in (file for pattern in _FILE_NAMES for file in files if re.fullmatch(pattern, file.name.lower())):
            if file.is_file() and (found := _read(file)).names:
                if not all(0 <= number < 1 << 16 for number in found.names):
                    raise BadContentError(f"the classes in {file} must have numbers from 0 to 65535")
                return found
    return None


def listed_classes(folder: Path) -> tuple[str, ...]:
    return tuple(found.names.values()) if (found := find_class_list(folder)) else ()


def _read(file: Path) -> ClassList:
    if file.suffix.lower() in (".yaml", ".yml", ".json"):
        return ClassList(file, _names_in_notes(file) if file.suffix.lower() == ".json" else _names_in_yaml(file), {})
    lines = [line.replace('"', "")[:200] for line in read_lines(file) if not line.startswith("#")]
    lines = _rows_as_lines(lines) if file.suffix.lower() == ".csv" else lines
    entries = [next(filter(None, (re.fullmatch(form, line) for form in _LINES))).groupdict() for line in lines]
    names = {int(entry.get("number", place)): entry["name"].strip() for place, entry in enumerate(entries)}
    colours = {tuple(int(entry[part]) for part in "rgb"): entry["name"].strip() for entry in entries if entry.get("r")}
    if 0 < len(colours) < len(entries):
        raise BadContentError(f"{file} must give each class a colour of its own, as name:R,G,B::")
    if len(names) < len(entries):
        raise BadContentError(f"{file} gives two classes one number")
    return ClassList(file, names, colours)


def _rows_as_lines(rows: list[str]) -> list[str]:
    """Returns each row as its name and then its value or colour, without titles and other columns."""
    found = []
    for row in rows:
        cells = [cell.strip().removesuffix(".0") for cell in re.split(r"[,;\t]", row) if cell.strip()]
        if name := next((cell for cell in cells if not cell.isdecimal()), None):
            numbers = [cell for cell in cells if cell.isdecimal()]
            found.append((name, numbers[-3:] if len(numbers) >= 3 else numbers[:1]))
    if any(numbers for _, numbers in found):
        return [",".join([name, *numbers]) for name, numbers in found if numbers]
    return [name for name, _ in found if not re.match(r"class|name|label", name, re.IGNORECASE)]


def _names_in_yaml(file: Path) -> dict[int, str]:
    if "names" not in (text := read_text(file)):  # it is something else's, and need not be sound
        return {}
    try:
        content = yaml.load(text, yaml.BaseLoader)  # it builds only text, so "no" stays a name
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        place = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise BadContentError(f"{file} is not valid YAML{place}") from error
    if not isinstance(content, dict) or not isinstance(names := content.get("names"), dict | list):
        return {}
    numbered = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(re.fullmatch(r"\d{1,5}", str(number)) and isinstance(name, str) for number, name in numbered):
        raise BadContentError(f"the names in {file} must be a list, or a name for each class number")
    return {int(number): name for number, name in numbered}


def _names_in_notes(file: Path) -> dict[int, str]:
    try:
        return {int(item["id"]): str(item["name"]) for item in json.loads(read_text(file))["categories"]}
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):  # they are other notes
        return {}
