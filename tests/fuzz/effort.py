"""How long a run is. The suite's is short; `make fuzz` sets these."""

import os

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
