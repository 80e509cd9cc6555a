import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, find_workspace
from crackscout.cli.output import print_json, print_table
from crackscout.phrases import describe_use


def run(workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the models: those built in, which are called seeds, and those trained since."""
    models = crackscout.list_models(find_workspace(workspace))
    if as_json:
        print_json(*models)
        return
    print_table(
        ["id", "family", "release", "labels", "val IoU", "val AP50", ""],
        (
            [
                *(model["id"][:12], model["family"], model["release"] or "seed", model["labels"] or None),
                *(model["scores"].get("iou"), model["scores"].get("box_ap50"), describe_use(model)),
            ]
            for model in models
        ),
    )
