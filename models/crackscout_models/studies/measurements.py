"""One point of a learning curve."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import silhouette_score

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.clicks import count_clicks
from crackscout_edge.labels.corrections import offered, prelabels_of
from crackscout_edge.selection.stopping_rule import reason_to_stop
from crackscout_edge.workspace import queue
from crackscout_edge.workspace.queue import Round
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.validation import reviewed_findings
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.evaluation import Outcome, judge_all, summarise
from crackscout_models.gate import validation_score
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.results import SCORE_KEY, Point
from crackscout_models.studies.truth import Truth


def measure(workspace: Workspace, bundle: Bundle, rounds: Sequence[Round], truth: Truth, plan: Plan) -> Point:
    tuning = plan.tuning
    files, settings = truth.validation if tuning else truth.test, workspace.settings
    model = Model(bundle, settings.inference)
    outcomes = list(judge_all(model, map(truth.load, files)))
    scores = summarise(outcomes, truth.classes)
    scores[SCORE_KEY] = validation_score(scores)
    for outcome in outcomes:
        prelabels: dict[str, Sequence[Annotation]] = {
            "clicks": [item.annotation for item in prelabels_of(outcome.prediction, bundle, settings)],
            "clicks_uncorrected": offered(outcome.prediction, bundle.manifest.prelabel_threshold)[0],
            "clicks_unaided": [],
        }
        for name, items in prelabels.items():
            scores[name] = scores.get(name, 0) + count_clicks(items, outcome.label.annotations)
    if len({item.name for outcome in outcomes for item in outcome.label.annotations}) > 1:
        scores["silhouette"] = _silhouette(model, truth, tuning)
    by_site: dict[str, list[Outcome]] = defaultdict(list)
    for file, outcome in zip(files, outcomes, strict=True):
        by_site[truth.site_of(file)].append(outcome)
    labels, reports = current_labels(workspace), [item.report for item in rounds if item.report]
    tasks = [task for item in rounds for task in queue.tasks_of(workspace, item.id)]
    verdicts = len(reviewed_findings(workspace, bundle.family))
    cost = sum(task.cost for task in tasks) + verdicts * plan.verdict_cost
    return Point(
        cost=cost,
        labels=len(tasks),
        verdicts=verdicts,
        with_defect=sum(bool(labels[task.frame_id].label.annotations) for task in tasks),
        scores=scores,
        by_site={site: validation_score(summarise(own, truth.classes)) for site, own in by_site.items()},
        passed_gate=reports[-1]["passed"] if reports else None,
        would_stop=reason_to_stop([report["gain"] for report in reports], cost, settings.rounds) is not None,
    )


def _silhouette(model: Model, truth: Truth, tuning: bool) -> float:
    """Measures how well the true instances' embeddings fall into their classes."""
    embeddings, names = [], []
    for image, label in map(truth.load, truth.validation if tuning else truth.test):
        embeddings.append(model.embed(image, np.array([item.xyxy for item in label.annotations]).reshape(-1, 4)))
        names += [item.name for item in label.annotations]
    return float(silhouette_score(np.vstack(embeddings), names)) if len(names) > len(set(names)) else 0.0
