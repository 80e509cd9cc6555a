"""The manual's links, commands and button names are those of today's product."""

import re

import pytest
import typer

from crackscout.cli import build_app
from tests.manual.pages import DOCS, PAGES, ROOT, anchors_of, commands_in, links_in, prose_of


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for link in links_in(page):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_every_page_and_picture_is_linked():
    linked = {(page.parent / link.partition("#")[0]).resolve() for page in PAGES for link in links_in(page)}
    assert [path.name for path in DOCS.rglob("*.*") if path.resolve() not in linked] == []


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    commands = typer.main.get_command(build_app()).commands
    for name, *arguments in commands_in(page):
        commands[name].make_context(name, arguments)


def test_every_control_that_the_manual_names_is_in_the_app():
    """The manual puts in bold only what can be read on the screen."""
    sources = [*(ROOT / "app/crackscout/gui").rglob("*.py"), ROOT / "app/crackscout/phrases.py"]
    on_screen = "".join(path.read_text("utf-8") for path in sources).casefold()
    named = {
        " ".join(words.split())
        for page in DOCS.glob("*.md")
        for words in re.findall(r"\*\*([^*]+)\*\*", prose_of(page))
    }
    assert len(named) > 30
    assert sorted(words for words in named if f'"{words.casefold()}' not in on_screen) == []
