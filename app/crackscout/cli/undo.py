from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, open_workspace
from crackscout.cli.output import print_result


def run(author: Author = None, workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """Take back the last edit of findings that was made in this workspace. Repeat it to go further back."""
    from crackscout import undo_edit

    ids = undo_edit(open_workspace(workspace), author=author)
    print_result({"ids": ids}, f"Undid the last edit, of {', '.join(ids)}.", as_json)
