"""What a list of findings may lack, in words for the terminal and the app."""

from collections import Counter

from crackscout_edge.survey.survey import Survey


def why_in_pixels(survey: Survey) -> str | None:
    """Returns why the first finding without a scale has none."""
    return next(filter(None, (finding.why_in_pixels for finding in survey.findings)), None)


def caveats(survey: Survey) -> list[str]:
    """Returns, in words, each reason why these findings may not be all that the frames show."""
    words = []
    if reasons := Counter(reason for _, reason in survey.not_assessed):
        counts = "; ".join(f"{number:,} {reason}" for reason, number in reasons.most_common(4))
        words.append(f"Not every frame could be assessed: {counts}.")
    if survey.by_other_model:
        words.append(
            f"Another model than the current one speaks for {survey.by_other_model:,} of the {survey.frames:,} "
            "frames, as their originals are not here."
        )
    return words
