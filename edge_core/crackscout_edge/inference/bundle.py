"""A bundle is a zip of a manifest, four ONNX graphs, some arrays and perhaps heads. Its id is the zip's SHA-256."""

from __future__ import annotations

import io
import threading
import zipfile
import zlib
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.inference.second_look.heads import HEADS_FILE, Heads
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import sha256

MAX_BUNDLE_BYTES = 256 << 20
MAX_PASSES = 64
GRAPHS = ("tile.int8.onnx", "tile.float.onnx", "cells.onnx", "region.onnx")
_NUMPY_LOADER = threading.Lock()  # it parses headers with `ast`, which is not thread safe in Python 3.11
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Arrays:
    cell_dropout: Floats  # pass x channel, already scaled by 1 / keep
    region_dropout: Floats
    embedding_mean: Floats
    embedding_spread: Floats
    cluster_centres: Floats
    labelled_embeddings: Floats
    # A bundle without correction templates may lack these two.
    template_embeddings: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    instance_mean: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Bundle:
    content: bytes
    manifest: Manifest
    graphs: dict[str, bytes]
    arrays: Arrays
    heads: Heads | None = None  # of the second look; without them it gets those that ship for its family

    @cached_property
    def id(self) -> str:
        return sha256(self.content)

    @property
    def family(self) -> str:
        return self.manifest.design.family

    @classmethod
    def parse(cls, content: bytes) -> Bundle:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BUNDLE_BYTES:
                    raise BadContentError(f"the bundle unpacks to more than {MAX_BUNDLE_BYTES >> 20} MB")
                manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
                files = {name: archive.read(name) for name in manifest.files}
            for name, digest in manifest.files.items():
                if sha256(files[name]) != digest:
                    raise BadContentError(f"the bundle's {name} does not match its manifest")
            names = [array.name for array in fields(Arrays) if f"{array.name}.npy" in files]
            with _NUMPY_LOADER:
                arrays = {name: np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False) for name in names}
            heads = Heads.model_validate_json(files[HEADS_FILE]) if HEADS_FILE in files else None
            return cls(content, manifest, {name: files[name] for name in GRAPHS}, Arrays(**arrays), heads)
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            TypeError,
            ValueError,
            NotImplementedError,
            EOFError,
        ) as error:
            raise BadContentError("the bundle is damaged, or needs a newer crackscout") from error

    @classmethod
    def pack(cls, manifest: Manifest, graphs: dict[str, bytes], arrays: Arrays, heads: Heads | None = None) -> Bundle:
        files = graphs | ({HEADS_FILE: heads.model_dump_json().encode()} if heads else {})
        for name, array in vars(arrays).items():
            saved = io.BytesIO()
            np.save(saved, array.astype(np.float32))
            files[f"{name}.npy"] = saved.getvalue()
        manifest = manifest.model_copy(update={"files": {name: sha256(content) for name, content in files.items()}})
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in {_MANIFEST: manifest.model_dump_json(indent=1).encode(), **files}.items():
                # A bare ZipInfo has a fixed date, so equal contents give an equal id.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return cls.parse(packed.getvalue())
