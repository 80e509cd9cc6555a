"""Real, slow, pure functions with their answers kept, since many tests measure the same few frames again."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import xxhash

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.second_look import backbone
from crackscout_edge.pipeline import registrations
from crackscout_edge.survey.registration import Features


def _digest(array):
    return array.shape, xxhash.xxh3_128_digest(array.tobytes())


def _remembered(function, key_of):
    answers = {}

    def call(*arguments):
        if (key := key_of(*arguments)) not in answers:
            answers[key] = function(*arguments)
        return answers[key]

    return call


@contextmanager
def remembered_backbone():
    session = backbone._session
    run = _remembered(lambda *arguments: session().run(*arguments), lambda _, inputs: _digest(inputs["patches"]))
    with patch.object(backbone, "_session", lambda: SimpleNamespace(run=run)):
        yield


@contextmanager
def remembered_keypoints_and_bundles():
    register = _remembered(registrations.register, lambda *pair: tuple(_digest(each.points) for each in pair))
    with (
        patch.object(Features, "of", _remembered(Features.of, _digest)),
        patch.object(registrations, "register", register),
        patch.object(Bundle, "parse", _remembered(Bundle.parse, xxhash.xxh3_128_digest)),
    ):
        yield
