"""The arms of both papers. Each is the product with a few settings changed."""

from collections.abc import Iterable
from typing import Any

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import ScoreSettings, Settings

Changes = dict[str, Any]  # by "section.name"; "policy" is that of the study's family

VERDICT_SHARES = {"review": 1.0, "mixed": 0.25}  # of each round's budget; these arms are otherwise the default
_NO_FILTER: Changes = {"duplicates.rule": "off"}
_ENTROPY: Changes = {"score.uncertainty": "entropy"}
_PROTOCOL = _ENTROPY | {"policy": "protocol"}
_CRAAC: Changes = _NO_FILTER | {"policy": "craac", "craac.correct": True}
_CRA = _CRAAC | {"craac.correct": False}
_AL = _CRA | {"craac.first_beta": 0, "craac.beta": 0, "craac.most_certain_share": 0}
_ARMS: dict[str, Changes] = {
    "default": {},
    "entropy": _ENTROPY,
    "diverse": {"policy": "diverse"},
    "protocol": _PROTOCOL,
    "literal": _PROTOCOL
    | {
        "score.segmenter_uncertainty": "frame",
        "score.false_alarm_share": 0,
        "duplicates.rule": "embedding",
        "duplicates.max_cosine_distance": 0.1,
    },
    **{policy: _NO_FILTER | {"policy": policy} for policy in ("random", "uncertainty", "quota", "detected")},
    **{arm: {} for arm in VERDICT_SHARES},
    "plain": _NO_FILTER | {"policy": "random"},
    "sampling": _AL | {"craac.box_loss_weight": 0, "craac.mask_loss_weight": 0},
    "al": _AL,
    "cra": _CRA,
    "craac": _CRAAC,
    "craac2": _CRAAC | {"craac.train_on_most_certain": False, "craac.add_similarity": 0.8, "craac.objectness": 0.05},
}


def _weight_sweep() -> dict[str, Changes]:
    """Returns arms that move one weight, and rescale the other two so that the three still sum to 1."""
    base = {name: getattr(ScoreSettings(), f"{name}_weight") for name in ("uncertainty", "coverage", "redundancy")}
    return {
        f"{moved}{delta:+}": _PROTOCOL
        | {
            f"score.{name}_weight": weight + delta if name == moved else weight * (1 - delta / (1 - base[moved]))
            for name, weight in base.items()
        }
        for moved in base
        for delta in (-0.1, -0.05, 0.05, 0.1)
    }


_SWEEPS: dict[str, dict[str, Changes]] = {
    "weights": _weight_sweep(),
    "quantiles": {f"quantile{q}": _PROTOCOL | {"score.routing_quantile": q} for q in (0.65, 0.7, 0.8, 0.85)},
}
_EVERY_ARM = _ARMS | {name: changes for sweep in _SWEEPS.values() for name, changes in sweep.items()}


def expand(names: Iterable[str]) -> list[str]:
    """Returns the arms meant: a sweep's name stands for its arms, and "all" for every arm."""
    groups: dict[str, Iterable[str]] = {**_SWEEPS, "all": _EVERY_ARM}
    arms = [arm for name in names for key in [name.strip().casefold()] for arm in groups.get(key, [key])]
    if unknown := [arm for arm in arms if arm not in _EVERY_ARM]:
        raise CrackscoutError(f"there is no arm {unknown[0]!r}; choose from {', '.join([*_ARMS, *groups])}")
    return list(dict.fromkeys(arms))


def changed(settings: Settings, family: str, changes: Changes) -> Settings:
    values = settings.model_dump()
    for key, value in changes.items():
        if key == "policy":
            values["rounds"]["policies"] = {family: value}
        else:
            section, name = key.split(".")
            values[section][name] = value
    return Settings.model_validate(values)


def settings_of(arm: str, settings: Settings, family: str) -> Settings:
    return changed(settings, family, _EVERY_ARM[arm])
