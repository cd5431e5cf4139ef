"""The files in .runeya: reading, checking and writing them."""
