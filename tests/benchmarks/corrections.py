"""What CRAAC's corrections save with the model held still: python -m tests.benchmarks.corrections [BUNDLE]

A third of the road seed's held-out scenes' frames is reviewed, and gives the threshold and the templates. Clicks are
counted on the rest.
"""

import sys
from dataclasses import replace

import numpy as np

from crackscout_edge.inference.model import Model
from crackscout_edge.inference.second_look.backbone import patch_features
from crackscout_edge.labels.clicks import count_clicks, edits_between
from crackscout_edge.labels.corrections import offered, prelabels_of, templates_of
from crackscout_edge.system.settings import CraacSettings, Settings
from crackscout_models import release
from crackscout_models.evaluation import judge_all
from crackscout_models.families import find_bundle
from crackscout_models.recipes.road_data import boxed_frames
from tests.public_data import DATA

SEEDS, GRID = 5, 18
NO_MERGING, NO_TEMPLATES = {"merge_distance": 0}, {"add_similarity": 1, "change_similarity": 1}
ARMS = {
    "the paper's": {},
    "merging alone": NO_TEMPLATES,
    "templates alone": NO_MERGING,
    "templates that also delete": NO_MERGING | {"delete_similarity": 0.7},
}


def backbone_embeddings(features, image, xyxy):
    """The mean of the second look's features in each box."""
    corners = np.reshape(xyxy, (-1, 4)) / np.tile(image.shape[1::-1], 2) * GRID
    spans = np.hstack([np.floor(corners[:, :2]).clip(0, GRID - 1), np.ceil(corners[:, 2:])]).astype(int)
    means = [
        features[top : max(bottom, top + 1), left : max(right, left + 1)].mean(axis=(0, 1))
        for left, top, right, bottom in spans
    ]
    return np.reshape(means, (len(spans), features.shape[2]))


def main(name="road"):
    model, frames = Model(bundle := find_bundle(None, name)), boxed_frames(DATA)[1]
    outcomes, objectness = list(judge_all(model, frames)), CraacSettings().objectness
    features = [patch_features(frame.image, GRID, GRID) for frame in frames]
    everything = [[item.xyxy for item in each.prediction.detections + each.prediction.rejected] for each in outcomes]
    saved = {}
    for seed in range(SEEDS):
        reviewed, rest = np.split(np.random.default_rng(seed).permutation(len(frames)), [len(frames) // 3])
        threshold = release.prelabel_threshold([outcomes[n] for n in reviewed], model.design)
        manifest = bundle.manifest.model_copy(update={"prelabel_threshold": threshold})
        templates = {
            n: list(templates_of(64 * "0", outcomes[n].prediction, frames[n].label, manifest, objectness))
            for n in reviewed
        }
        own = release.with_templates(
            replace(bundle, manifest=manifest), ((frames[n].image, templates[n]) for n in reviewed)
        )
        known = np.vstack(
            [backbone_embeddings(features[n], frames[n].image, [item.xyxy for item in templates[n]]) for n in reviewed]
        )
        by_backbone = replace(
            own, arrays=replace(own.arrays, template_embeddings=known, instance_mean=known.mean(axis=0))
        )
        clicks = {}
        for n in rest:
            prediction, truth = outcomes[n].prediction, frames[n].label.annotations
            seen = replace(
                prediction, instance_embeddings=backbone_embeddings(features[n], frames[n].image, everything[n])
            )
            proposals = offered(prediction, min(objectness, threshold))[0]
            prelabels = {
                "plain": offered(prediction, threshold)[0],
                "no pre-labels": [],
                "the best choice of proposals": [
                    edit.before for edit in edits_between(proposals, truth) if edit.before and edit.after
                ],
            }
            for arm, changes in ARMS.items():
                settings = Settings(craac=CraacSettings(correct=True, **changes))
                for title, arguments in (arm, (prediction, own)), (f"{arm}, by the backbone", (seen, by_backbone)):
                    prelabels[title] = [item.annotation for item in prelabels_of(*arguments, settings)]
            clicks = {title: clicks.get(title, 0) + count_clicks(items, truth) for title, items in prelabels.items()}
        for title, count in clicks.items():
            saved.setdefault(title, []).append(1 - count / clicks["plain"])
    for title, shares in saved.items():
        print(f"{title:45} {np.mean(shares):+.1%} ± {np.std(shares, ddof=1):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
