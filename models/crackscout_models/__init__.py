"""The network, its training, and its way into a bundle."""

import crackscout_edge  # noqa: F401  (switches off ONNX Runtime's telemetry before any module here imports it)
