"""Runeya against pm2 and supervisor, on one machine in one run."""
