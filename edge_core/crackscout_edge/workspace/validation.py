"""Which labels train and which validate."""

from collections.abc import Mapping
from dataclasses import dataclass

from crackscout_edge.labels.label import Label, Split
from crackscout_edge.selection.validation_groups import Scope
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.revisions import standing_labels
from crackscout_edge.workspace.workspace import Workspace


def held_out_frames(workspace: Workspace) -> dict[str, Scope]:
    return dict(workspace.sql("select frame_id, scope from held_out"))


def hold_out(workspace: Workspace, scopes: Mapping[str, Scope]) -> None:
    """Sets frames aside for validation, for good. `scopes` is by frame id."""
    workspace.sql_many("insert into held_out select id, ?2 from frames where id = ?1", list(scopes.items()))


def untrainable_frames(workspace: Workspace) -> set[str]:
    """Returns the frames that are held out, or reviewed only for correction templates."""
    return set(
        workspace.column("select frame_id from held_out union select frame_id from queue where reason = 'template'")
    )


def held_out_counts(workspace: Workspace, family: str) -> dict[str, tuple[int, int]]:
    """Returns, for each site that has any, how many of its frames are set aside, and how many it has."""
    rows = workspace.sql(
        """select site, count(held_out.frame_id) as held, count(*) from frames
        join inspections on inspections.id = inspection_id join sites on sites.name = site
        left join held_out on frame_id = frames.id where family = ? group by site having held order by site""",
        family,
    )
    return {site: (held, total) for site, held, total in rows}


def reviewed_findings(workspace: Workspace, family: str) -> list[str]:
    """Returns the ids of the family's findings that anyone has spoken of."""
    return workspace.column(
        """select distinct finding_id from statements cross join revisions on revisions.id = revision_id
        cross join frames on frames.id = frame_id cross join inspections on inspections.id = inspection_id
        cross join sites on sites.name = site where family = ?""",
        family,
    )


def frames_with_verdicts(workspace: Workspace) -> set[str]:
    return set(workspace.column("select frame_id from marks where revision_id is not null"))


def split_for(workspace: Workspace, frame_id: str) -> Split:
    """Returns the split that a frame's first label gets."""
    return "val" if workspace.value("select 1 from held_out where frame_id = ?", frame_id) else "train"


@dataclass(frozen=True)
class LabelSets:
    """A family's labels whose originals are here, by frame id, without area defects. Test labels are left out."""

    training: dict[str, Label]
    validation: dict[str, Label]
    revisions: dict[str, str]

    @classmethod
    def of(cls, workspace: Workspace, family: str) -> "LabelSets":
        held_out, untrainable = held_out_frames(workspace), untrainable_frames(workspace)
        sets, classes = cls({}, {}, {}), classes_of(workspace, family)
        for frame_id, (revision_id, labelling) in sorted(
            standing_labels(workspace, family=family, has_original=True).items()
        ):
            label = labelling.label.without_areas(classes)
            if label.classes == ():  # it speaks of area defects alone
                continue
            sets.revisions[frame_id] = revision_id
            # A device knows nothing of the groups set aside, and calls every label a training label.
            if labelling.split == "val" or (labelling.split == "train" and frame_id in held_out):
                sets.validation[frame_id] = label
            elif labelling.split == "train" and frame_id not in untrainable:
                sets.training[frame_id] = label
        return sets

    @property
    def validating_defects(self) -> int:
        """The number of validation labels that show a defect."""
        return sum(bool(label.annotations) for label in self.validation.values())
