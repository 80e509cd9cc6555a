from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, open_workspace
from crackscout.cli.output import print_result
from crackscout.phrases import count


def run(author: Author = None, workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """Take back the last edit of findings that was made in this workspace. Repeat it to go further back."""
    from crackscout import listed_as, undo_edit

    store = open_workspace(workspace)
    ids = listed_as(store, undo_edit(store, author=author))
    print_result(
        {"ids": ids}, f"Undid the last edit, of {ids[0] if len(ids) == 1 else count(len(ids), 'finding')}.", as_json
    )
