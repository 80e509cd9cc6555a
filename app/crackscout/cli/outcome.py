"""What `train` and `judge` print of the gate's verdict."""

import crackscout
from crackscout.cli.output import print_comparison, print_table, say
from crackscout.phrases import as_sentence, describe_outcome


def print_outcome(workspace: "crackscout.Workspace", report: "crackscout.RoundReport") -> None:
    if report.before:
        print_comparison(report.before, report.after)
    if report.second_look_id:
        say(f"Published {report.second_look_id:.12}: the current network, with what the second look was taught.")
    words = describe_outcome(vars(report))
    say(f"Published {report.bundle_id:.12}: {report.reason}." if report.bundle_id else as_sentence("N" + words[1:]))
    if report.examples:
        print_disputes(crackscout.refusal_examples(workspace, report.family))
        say("`crackscout judge --pictures FOLDER` saves a picture of each.")
    if report.next_step:
        say(report.next_step)


def print_disputes(disputes: "list[crackscout.Dispute]") -> None:
    rows = ([item.number, item.words, ",".join(f"{at:.0f}" for at in item.shape.xyxy), item.path] for item in disputes)
    print_table(["place", "", "box", "path"], rows)
