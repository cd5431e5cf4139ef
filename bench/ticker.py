"""A service that prints the monotonic clock a hundred times a second."""

import os
import sys
import time

if __name__ == "__main__":
    began = time.monotonic()
    for tick in range(int(sys.argv[1])):
        time.sleep(max(0, began + tick / 100 - time.monotonic()))
        os.write(1, b"T%d %s\n" % (time.monotonic_ns(), b"x" * 80))
