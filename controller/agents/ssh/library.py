"""asyncssh, imported without the warnings that cryptography gives about its support for DSA."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import asyncssh
    from asyncssh.encryption import get_encryption_algs
    from asyncssh.kex import get_kex_algs
    from asyncssh.mac import get_mac_algs

__all__ = ["asyncssh", "get_encryption_algs", "get_kex_algs", "get_mac_algs"]
