"""A study's table and its HTML report."""

import csv
import io
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from crackscout_edge.system.files import write_atomically
from crackscout_models.studies.arm_summary import ArmSummary, Estimate
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.results import Curve


def write_table(file: Path, curves: Mapping[str, Sequence[Curve]]) -> None:
    """Writes a row for each arm, seed and round."""
    rows = [
        {
            "arm": arm,
            "seed": curve.seed,
            "round": number,
            **point.model_dump(exclude={"scores", "by_site"}),
            **point.scores,
        }
        for arm, own in curves.items()
        for curve in own
        for number, point in enumerate(curve.points)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(file, text.getvalue().encode(), private=False)


def write_report(file: Path, plan: Plan, summaries: Sequence[ArmSummary]) -> None:
    ends = [value.mean + sign * (value.margin or 0) for arm in summaries for _, value in arm.curve for sign in (-1, 1)]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["words"] = Estimate.in_words
    page = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8")).render(
        plan=plan, arms=summaries, low=min(ends) - 0.005, high=max(ends) + 0.005, budget=summaries[0].curve[-1][0] or 1
    )
    write_atomically(file, page.encode(), private=False)
