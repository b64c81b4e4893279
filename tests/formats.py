"""Files as real devices write them, if a folder of them lies beside the checkout."""

import json
from pathlib import Path

FORMATS = Path(__file__).parents[2] / "shared" / "formats"
FORMAT_FILES = json.loads((FORMATS / "formats.json").read_text()) if FORMATS.exists() else []
