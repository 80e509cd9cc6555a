"""The most that the other side may send. Each is well above real use."""

from crackscout_edge.ingest.pixels import MAX_FILE_BYTES

MAX_CHUNK_BYTES = 256 << 10
MAX_MESSAGE_BYTES = MAX_CHUNK_BYTES + (64 << 10)
MAX_ITEM_BYTES = {"card": 16 << 20, "revision": 32 << 20, "survey": 32 << 20, "original": MAX_FILE_BYTES}
MAX_PARTIAL_FILES = 32  # for each peer; beyond that the oldest is dropped
MAX_LIST_LENGTH = 2000
