"""Users' own classes. Labels may use one at once, and the next training teaches it."""

from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.bundles import current_bundle_ids, manifest_of
from crackscout_edge.workspace.workspace import Workspace

_MOST_CLASSES, _LONGEST_NAME = 32, 40


def with_added_classes(workspace: Workspace, manifest: Manifest) -> Manifest:
    """Returns it with the user's classes: for the network to learn, unless the second look has been taught them."""
    design, classes = manifest.design, manifest.design.classes
    taught = workspace.column("select name from area_heads where family = ? order by rowid", design.family)
    areas = tuple(dict.fromkeys((*design.area_classes, *taught)))
    query = "select name, has_masks from added_classes where family = ? order by rowid"
    for name, has_masks in workspace.sql(query, design.family):
        classes = classes if name in areas else classes.with_class(name, has_masks=has_masks)
    return manifest.model_copy(update={"design": design.model_copy(update={"classes": classes, "area_classes": areas})})


def with_all_classes(workspace: Workspace, manifest: Manifest) -> Manifest:
    """Returns it with every class that labels and findings may use. Training takes only the added ones."""
    design = with_added_classes(workspace, manifest).design
    return manifest.model_copy(
        update={
            "design": design.model_copy(
                update={"classes": design.classes.with_areas(design.family, design.area_classes)}
            )
        }
    )


def classes_of(workspace: Workspace, family: str) -> Classes:
    """Returns the classes that a family's labels and findings may use, also before it has a bundle."""
    bundle_id = current_bundle_ids(workspace).get(family)
    if not bundle_id:
        return Classes(defects=(), segments=("crack",)).with_areas(family)
    return with_all_classes(workspace, manifest_of(workspace, bundle_id)).design.classes


def add_class(workspace: Workspace, manifest: Manifest, name: str, *, has_masks: bool = True) -> None:
    name, family = " ".join(name.split()), manifest.design.family
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or name.strip("_").casefold() == "background":
        raise CrackscoutError(f"a class's name has 1 to {_LONGEST_NAME} printable characters, and is not 'background'")
    with workspace.writing():
        design = with_added_classes(workspace, manifest).design
        classes = design.classes.with_areas(family, design.area_classes)
        if (
            name.casefold() in map(str.casefold, classes.segments + design.area_classes)
            or classes.with_class(name, has_masks=False) == classes
        ):
            raise CrackscoutError(f"{family} already has the class {classes.canonical(name)!r}")
        if len(classes.defects) >= _MOST_CLASSES:
            raise CrackscoutError(f"a family has at most {_MOST_CLASSES} classes")
        workspace.sql("insert into added_classes values (?, ?, ?)", family, name, has_masks)
