"""Valid images, made without a library."""

import struct
import zlib


def png(width=8, height=8, pixels=None):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    line = width * 3
    pixels = pixels or b"\xe0\x30\x30" * width * height
    rows = b"".join(b"\0" + pixels[at : at + line] for at in range(0, line * height, line))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
