"""Converting a stack from other tools' files, to them, and from older versions."""
