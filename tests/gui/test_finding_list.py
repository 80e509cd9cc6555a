"""The list of findings keeps the user's place while verdicts change it."""

from crackscout import View
from crackscout.gui.office.finding_table import FindingTableView
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.state.findings import Cells, FindingTable, TableRow

IDS = [f"{number:08}" for number in range(60)]
BY_PROBABILITY = Cells._fields.index("probability")


def row(finding_id, probability, state=None):
    """Ten findings to a photo."""
    state, photo = state or ("doubtful" if probability < 0.5 else "unreviewed"), f"{finding_id[-2]}.jpg"
    return TableRow(
        finding_id,
        Cells(finding_id, "crack", f"{probability:.0%}", state, "", "", "", "", photo),
        *(state == "doubtful", probability, 0, 0, "", "", None, "metric", None, ()),
        *(View(photo, photo, (), (0, 0, 9, 9)), None, ""),
    )


def answer(findings, request, *rows):
    return findings.take(FindingTable(1, IDS, {item.cells.id: item for item in rows}, ""), request)


def listed():
    answer(findings := FindingList(), 0, *(row(key, 0.5 + int(key) / 200) for key in IDS))
    return findings


def test_the_current_row_stays_put_while_others_turn_doubtful_or_change_their_order(qtbot):
    findings = listed()
    qtbot.addWidget(table := FindingTableView(findings, lambda: None, lambda: None))
    table.show()
    findings.sort_by(BY_PROBABILITY, descending=False)
    findings.choose(IDS[30:33], IDS[31])
    table.binding.update()
    before = table.visualRect(table.currentIndex())
    assert table.verticalScrollBar().value() > 0
    moved = answer(findings, 1, *(row(key, 0.1) for key in (*IDS[:5], IDS[31])), row(IDS[20], 0.99))
    table.binding.update()
    assert (findings.listed, findings.chosen, moved) == (IDS[5:], IDS[30:33], {True: 6})
    assert (table.currentIndex().data(), table.visualRect(table.currentIndex())) == (IDS[31], before)
    assert [index.data() for index in table.selectionModel().selectedRows()] == IDS[30:33]
    findings.sort_by(BY_PROBABILITY, descending=False)
    assert (findings.listed[-1], IDS[31] in findings.listed) == (IDS[20], False)


def test_a_verdict_shows_at_once_outlasts_older_answers_and_goes_if_it_was_not_stored():
    findings = listed()
    findings.choose(IDS[7:10])
    findings.set_pending_verdict("rejected", 2)
    assert findings.chosen == [IDS[0]]  # the photo is finished first
    answer(findings, 1, row(IDS[7], 0.8))
    assert findings.count("waiting") == 57
    answer(findings, 3)
    assert findings.count("waiting") == 60


def test_after_a_verdict_on_look_alikes_the_review_goes_on_where_it_was():
    findings = listed()
    findings.choose([IDS[12]])
    findings.set_pending_verdict("rejected", 1)
    findings.show_similar(IDS[12], [IDS[50], IDS[13], IDS[3]])
    assert (findings.listed[0], findings.chosen) == (IDS[12], [IDS[50], IDS[13], IDS[3]])
    findings.set_pending_verdict("rejected", 2)
    assert (findings.listed, findings.chosen, findings.count("waiting")) == (IDS, [IDS[14]], 56)
