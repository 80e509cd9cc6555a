"""Counting the work that a call does, which is the same on any machine."""

from contextlib import contextmanager
from unittest import mock

from crackscout_edge.ingest.frame import Frame


@contextmanager
def statements_of(workspace):
    """Yields a list of the SQL that this thread runs."""
    workspace.db.conn.set_trace_callback((statements := []).append)
    try:
        yield statements
    finally:
        workspace.db.conn.set_trace_callback(None)


@contextmanager
def frames_read():
    """Yields a mock whose `call_count` is the number of frames' records that any thread has parsed."""
    with mock.patch.object(Frame, "model_validate_json", wraps=Frame.model_validate_json) as parse:
        yield parse
