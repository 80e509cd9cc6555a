"""Keeps a workspace's scores and ranking current in the background, while frames and bundles arrive."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from functools import partial

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.findings import update_findings
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rescore import rescore
from crackscout_edge.system.parallel import BackgroundService
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frame_list import families_in_use, last_arrival
from crackscout_edge.workspace.frames import StoredFrame, unscored_frames
from crackscout_edge.workspace.inspections import list_inspections
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.cluster import analyser_for
from crackscout_models.families import current_bundle_id

_POLL_S, _RETRY_S = 0.2, 10.0
_RANK_EVERY_S = 15.0
_LONGEST_PAUSE_S = 60.0
_SURVEY_SHARE = 0.25  # of the time, while frames keep coming
_log = logging.getLogger(__name__)


class _GivingWay(BaseException):
    """Breaks off a survey, which resumes where it was, so that new frames are scored."""


class Scorer(BackgroundService):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("scorer", join_within_s=5)
        self._workspace = workspace
        self._models: dict[str, Model] = {}
        self._surveyed_arrival, self._next_survey_at = 0, 0.0
        self._unreadable: set[str] = set()
        self._finished_round_from = self._paused_until = 0.0

    def has_caught_up_with(self, moment: float) -> bool:
        """Whether all that was stored before `moment`, on the monotonic clock, has been scored and ranked."""
        return self._finished_round_from > moment

    def wait(self) -> None:
        """Waits until all that is stored now has been scored and ranked."""
        moment = time.monotonic()
        while not self.has_caught_up_with(moment):
            time.sleep(0.05)

    def give_way(self, seconds: float) -> None:
        """Leaves the processor to a fast transfer. The crew is waiting for that, and nobody yet for the scores."""
        self._paused_until = time.monotonic() + seconds

    def _run(self) -> None:
        seen = None
        while not self._stop.is_set():
            self._wait_for_quiet()
            started, pause = time.monotonic(), _POLL_S
            try:
                if (version := self._workspace.data_version()) != seen:
                    families = families_in_use(self._workspace)
                    if [family for family in families if not self._catch_up(family)]:
                        continue
                    seen = version
            except Exception as error:  # a full disk or a damaged bundle must not end the service
                _log.error("Scoring failed and will be tried again: %s.", error)
                pause = _RETRY_S
            self._finished_round_from = started
            self._stop.wait(max(pause, min(time.monotonic() - started, 1.0)))

    def _wait_for_quiet(self) -> None:
        deadline = time.monotonic() + _LONGEST_PAUSE_S
        while time.monotonic() < min(self._paused_until, deadline) and not self._stop.wait(_POLL_S):
            pass

    def _catch_up(self, family: str) -> bool:
        """Scores, ranks and surveys a family. False if it broke off to publish a ranking or take up a newer bundle."""
        workspace, finished = self._workspace, True
        if (bundle_id := current_bundle_id(workspace, family)) is None:
            return True
        bundle = workspace.remembered(("bundle", family), bundle_id, partial(bundles.load_bundle, workspace, bundle_id))
        waiting = [
            item for item in unscored_frames(workspace, family, bundle_id) if item.frame.id not in self._unreadable
        ]
        deadline = time.monotonic() + _RANK_EVERY_S
        for stored, scored in self._score(bundle, waiting) if waiting else ():
            if not scored:
                self._unreadable.add(stored.frame.id)
            if self._stop.is_set() or time.monotonic() > deadline or current_bundle_id(workspace, family) != bundle_id:
                finished = False
                break
        if not self._stop.is_set():
            rank(workspace, bundle)
            if finished and station_of(workspace):
                finished = self._survey(family)
        return finished

    def _score(self, bundle: Bundle, waiting: list[StoredFrame]) -> Iterator[tuple[StoredFrame, bool]]:
        """Scores the frames. The model is loaded only now, since most syncs have nothing to score."""
        if (model := self._models.get(bundle.family)) is None or model.bundle.id != bundle.id:
            model = self._models[bundle.family] = Model(bundle, self._workspace.settings.inference)
        return rescore(self._workspace, model, waiting, analyser_for(model))

    def _survey(self, family: str) -> bool:
        """Works out the findings, which the station needs to agree with this side. False if it must go on later."""
        started, arrival = time.monotonic(), last_arrival(self._workspace)
        is_capturing = arrival != self._surveyed_arrival
        if is_capturing and started < self._next_survey_at:  # each new frame would have its neighbours compared again
            self._stop.wait(_POLL_S)
            return False

        def give_way(*_: object) -> None:
            if self._stop.is_set() or time.monotonic() > started + _RANK_EVERY_S:
                raise _GivingWay

        try:
            for number, inspection in list_inspections(self._workspace).items():
                if inspection.family == family:
                    update_findings(self._workspace, number, give_way)
        except _GivingWay:
            return False
        self._surveyed_arrival = arrival
        self._next_survey_at = started + min((time.monotonic() - started) / _SURVEY_SHARE, _LONGEST_PAUSE_S)
        return True
