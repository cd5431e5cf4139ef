"""Run by path with `python -I -S`, so it loads only this folder and the standard library."""

import os
import resource
import sys
from importlib import import_module

if sys.argv[2:]:  # the agent has lifted its own limit, and this is the one that services get
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (int(sys.argv[2]), hard))
sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
import_module("keeper.server").main(sys.argv[1])
