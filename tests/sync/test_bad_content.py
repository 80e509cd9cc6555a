"""What an enrolled but faulty device might send."""

import base64
import io
import json

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.frames import find_frames
from crackscout_sync import messages
from crackscout_sync.cards import write_card
from crackscout_sync.messages import Chunk, Item, seal, unseal
from crackscout_sync.reception import Reception
from tests.sync.conversation import joined
from tests.sync.rig import add_photos

KEY, DIGEST = bytes(32), "a" * 64
CHUNK = Chunk(session="0" * 16, item=Item(kind="card", id=DIGEST, frame_id=DIGEST), digest=DIGEST, size=9, offset=0)
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=9), lambda inner: st.lists(inner, max_size=3), max_leaves=4
)


@given(st.binary(max_size=300), st.integers(0, 10_000))
def test_a_message_survives_sealing_but_not_one_flipped_bit_or_another_topic(payload, place):
    sealed = bytearray(seal(KEY, "up", (CHUNK, payload)))
    assert unseal(KEY, "up", bytes(sealed)) == (CHUNK, payload)
    with pytest.raises(BadContentError):
        unseal(KEY, "down", bytes(sealed))
    sealed[place % len(sealed)] ^= 1
    with pytest.raises(BadContentError):
        unseal(KEY, "up", bytes(sealed))


@given(
    st.dictionaries(st.sampled_from(list(Chunk.model_fields)), JSON | st.just("../" * 21 + "a")), st.binary(max_size=9)
)
def test_a_header_is_valid_or_refused(changes, noise):
    try:
        message, _ = messages.unpack(json.dumps(CHUNK.model_dump() | changes).encode() + noise, messages._MESSAGE)
    except BadContentError:
        return
    assert (message.digest, message.size >= 0, message.offset >= 0) == (DIGEST, True, True)


@pytest.fixture
def send(workspace, tmp_path):
    device = joined(workspace, tmp_path / "device")
    add_photos(device, 1, 10, np.random.default_rng(0))
    header, _, preview = write_card(device, find_frames(device)[0]).partition(b"\n")
    reception = Reception(workspace)

    def send(kind, frame_id, content=None, edit=lambda card: None, size=None):
        if content is None:
            card = json.loads(header)
            card["frame"]["id"] = frame_id
            edit(card)
            content = json.dumps(card).encode() + b"\n" + preview
        item = Item(kind=kind, id=frame_id if kind in ("card", "survey") else sha256(content), frame_id=frame_id)
        chunk = CHUNK.model_copy(update={"item": item, "digest": sha256(content), "size": size or len(content)})
        return reception.answer("drone", (chunk, content))[0].problem

    return send


def test_a_path_on_a_card_is_only_ever_text(workspace, send, tmp_path):
    assert send("card", DIGEST, edit=lambda card: card["frame"].update(path="../../..\\../evil\x00:name.jpg")) is None
    crackscout.export_frames(workspace, "masks", tmp_path / "out")
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*evil*")] == ["out/evil__name.png"]


def test_an_image_that_would_decode_to_gigabytes_is_refused(workspace, send):
    file = io.BytesIO()
    PIL.Image.new("1", (20_000, 20_000)).save(file, "PNG")
    frame_id = sha256(file.getvalue())
    assert "larger than" in send(
        "card", frame_id, edit=lambda card: card["frame"]["looks"].update(width=20_000, height=20_000)
    )
    assert send("card", frame_id) is None
    assert "400 MP" in send("original", frame_id, file.getvalue())
    assert list(workspace.root.glob("frames/*/*")) == []


def test_items_that_make_no_sense_are_refused_with_a_reason(workspace, send, caplog):
    mask = {"left": 0, "top": 0, "width": 10**6, "height": 10**6, "counts": "01"}
    detection = {
        "name": "crack",
        "xyxy": [0, 0, 1, 1],
        "mask": mask,
        "probability": 1,
        "source": "box",
        "box_loss": 0,
        "mask_loss": 0,
    }
    assert "outside the frame" in send("card", DIGEST, edit=lambda card: card["claim"].update(detections=[detection]))
    assert "malformed" in send("card", DIGEST, b"[" * 100_000)
    assert "too large" in send("card", DIGEST, size=1 << 40)
    assert send("card", DIGEST) is None
    assert "malformed" in send("revision", DIGEST, b"{}")
    assert "another frame" in send("original", DIGEST, b"other bytes")
    assert caplog.text.count("Refused the") == 5


def survey_with(**changes):
    fields = {
        "frame_id": DIGEST,
        "inspection": 1,
        "bundle_id": None,
        "detections": [],
        "traces": {},
        "matches": [],
        "marks": [],
    }
    return json.dumps(fields | changes).encode()


def trace_of(content):
    return {
        "1": {"stations": base64.urlsafe_b64encode(content).decode(), "branches": 0, "method": 1, "from_original": True}
    }


def revision_with(**body):
    fields = {"frame_id": DIGEST, "parent": None, "author": "", "origin": "", "written_at": "2026-01-01T00:00:00Z"}
    return json.dumps(fields | {"body": body}).encode()


PLACE = {"frame_id": DIGEST, "key": 1, "kind": "crack", "name": "crack", "xyxy": [0, 0, 9, 9]}


@pytest.mark.parametrize(
    ("kind", "content", "words"),
    [
        ("survey", survey_with(traces=trace_of(bytes(18)), marks=[["0" * 8, PLACE]]), None),
        ("survey", survey_with(frame_id="b" * 64), "does not fit"),
        ("survey", survey_with(marks=[["0" * 8, PLACE | {"frame_id": "b" * 64}]]), "does not fit"),
        ("survey", survey_with(traces=trace_of(bytes(17))), "malformed"),
        ("survey", survey_with(traces=trace_of(b"\xff" * 18)), "lies nowhere"),
        ("survey", survey_with(matches=[{"other": "b" * 64, "transform": [0] * 9, "working_px": 480}]), "flattens"),
        ("revision", revision_with(kind="finding", finding_id="0" * 8, values={"note": "x"}, seen=[PLACE]), None),
        (
            "revision",
            revision_with(kind="finding", finding_id="0" * 8, values={}, seen=[PLACE | {"xyxy": [0, 0, 1e30, 9]}]),
            "does not fit",
        ),
        ("revision", revision_with(kind="finding", finding_id="0" * 8, values={"gauged_width_mm": -1}), "malformed"),
        ("revision", revision_with(kind="frame", values={"tags": {"ignore": "the bonnet"}}), "the tag ignore takes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_survey_or_statement_is_sound_or_refused_and_the_report_is_still_issued(
    workspace, send, tmp_path, kind, content, words
):
    assert send("card", DIGEST) is None
    problem = send(kind, DIGEST, content)
    assert words in problem if words else problem is None
    assert crackscout.export_findings(workspace, "html", tmp_path / "report.html") == 1
