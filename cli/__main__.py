"""`python -m runeya.cli`, for starting this very installation whatever the PATH holds."""

from .main import main

main()
