"""When more labels no longer pay."""

from collections.abc import Sequence

from crackscout_edge.system.settings import RoundSettings


def reason_to_stop(gains: Sequence[float], spent: float, settings: RoundSettings) -> str | None:
    """Returns why to stop, if so. `gains` are each trained round's rise in the validation score, oldest first."""
    if settings.total_budget is not None and spent >= settings.total_budget:
        return f"the budget of {settings.total_budget:g} is spent"
    # The mean gain of the last two rounds, below epsilon twice running.
    if len(gains) >= 3 and max(sum(gains[-2:]), sum(gains[-3:-1])) / 2 < settings.epsilon:
        return f"the last rounds gained less than {settings.epsilon:g} each, so more labels of this kind no longer pay"
    return None
