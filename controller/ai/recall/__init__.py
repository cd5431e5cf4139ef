"""Search by meaning, with a sentence model that runs on this machine."""
