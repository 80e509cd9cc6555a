"""Finding frames, and their pixels. It imports no model, so that `tag` starts at once."""

from crackscout_edge.ingest.frame import Frame as Frame
from crackscout_edge.workspace.frame_columns import FrameColumns as FrameColumns
from crackscout_edge.workspace.frame_columns import frame_columns as frame_columns
from crackscout_edge.workspace.frame_query import FrameQuery as FrameQuery
from crackscout_edge.workspace.frames import StoredFrame as StoredFrame
from crackscout_edge.workspace.frames import find_frames as find_frames
from crackscout_edge.workspace.frames import preview_of as preview_of
from crackscout_edge.workspace.frames import read_original as read_original
from crackscout_edge.workspace.frames import resolve_frame as resolve_frame
