"""The installer that runs on the host. It has the standard library and `packaging`, no more."""
