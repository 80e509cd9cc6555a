"""Where the public datasets lie. They are not part of the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CRACKSCOUT_DATA", Path(__file__).parents[2] / "shared" / "data"))
