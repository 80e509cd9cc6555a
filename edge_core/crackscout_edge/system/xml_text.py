"""XML from other tools."""

from xml.etree import ElementTree


def parse_xml(text: str) -> ElementTree.Element:
    """Returns the root element. Entities raise ParseError, since a few lines of them can expand to gigabytes."""
    if "<!ENTITY" in text:
        raise ElementTree.ParseError("its DOCTYPE defines entities, which are not read")
    return ElementTree.fromstring(text.strip())
