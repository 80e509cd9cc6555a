"""Reading the README and the pages under docs/."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
WALKS = DOCS / "bridge-walk.md", DOCS / "road-walk.md"
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def prose_of(page):
    return _FENCED.sub("", page.read_text("utf-8"))


def commands_in(page):
    """Returns the arguments of each crackscout command in the page's shell examples."""
    blocks = (body for language, body in _FENCED.findall(page.read_text("utf-8")) if language == "sh")
    lines = (shlex.split(line, comments=True) for body in blocks for line in body.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["crackscout"]]


def links_in(page):
    """Returns the target of each link and picture that stays inside the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", prose_of(page))
    return [target for target in targets if "://" not in target]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
