"""The worker's entry point: `python -I -S worker_main.py PARENT_PID FOLDER_OF_MINI_RACER`.

With those flags Python searches only the standard library, so no file in the user's project or on
PYTHONPATH can stand in for a module. This folder is loaded as a package by its path.
"""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    sys.path.append(sys.argv[2])
    package = sys.modules["sandbox"] = ModuleType("sandbox")
    package.__path__ = [str(Path(__file__).parent)]
    import_module("sandbox.worker").main(int(sys.argv[1]))
