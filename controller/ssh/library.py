"""asyncssh, imported without the warnings that cryptography gives about its support for DSA."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import asyncssh

__all__ = ["asyncssh"]
