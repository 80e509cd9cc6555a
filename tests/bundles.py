"""Variants of a bundle."""

from crackscout_edge.inference.bundle import Bundle


def redesigned(bundle, **changes):
    design = bundle.manifest.design.model_copy(update=changes)
    return Bundle.pack(bundle.manifest.model_copy(update={"design": design}), bundle.graphs, bundle.arrays)
