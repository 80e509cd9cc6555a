"""Everything a field device does with a frame: ingest, infer, select and store."""

import os

# ONNX Runtime reads this once, on import. Without it, it reports usage to its vendor.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
