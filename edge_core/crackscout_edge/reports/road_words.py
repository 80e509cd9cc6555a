"""A road's chainages and quantities as words for people."""

from crackscout_edge.survey.standard_elements import MM_PER_FOOT
from crackscout_edge.system.settings import Units

METRES_PER_FOOT = MM_PER_FOOT / 1000


def chainage_words(chainage_m: float, units: Units) -> str:
    """Returns kilometres + metres, or stations of 100 feet + feet."""
    whole, base, digits = (
        (round(chainage_m / METRES_PER_FOOT), 100, 2) if units == "us" else (round(chainage_m), 1000, 3)
    )
    return f"{'-' * (whole < 0)}{abs(whole) // base}+{abs(whole) % base:0{digits}}"


def span_words(from_m: float, to_m: float, units: Units) -> str:
    return f"{chainage_words(from_m, units)} to {chainage_words(to_m, units)}"


def unit_of(quantity: str, units: Units) -> tuple[str, float]:
    """Returns the unit that a quantity is shown in, and its size in the quantity's own."""
    name, size = ("ft", METRES_PER_FOOT) if units == "us" else ("m", 1.0)
    return {"m": (name, size), "m2": (f"{name}²", size**2)}.get(quantity.rpartition("_")[2], ("", 1.0))


def amount_words(quantity: str, value: float, units: Units) -> str:
    name, size = unit_of(quantity, units)
    return "-" if not value else f"{value / size:,.{0 if not name else 2 if value < size else 1}f}"


def distance_words(metres: float, units: Units) -> str:
    if units == "us":
        return f"{feet:,.0f} ft" if (feet := metres / METRES_PER_FOOT) < 5280 else f"{feet / 5280:,.2f} mi"
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:,.2f} km"
