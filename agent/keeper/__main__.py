"""Run by path with `python -I -S`, so it loads only this folder and the standard library."""

import os
import sys
from importlib import import_module

sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
import_module("keeper.server").main(sys.argv[1])
