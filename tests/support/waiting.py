import time


def until(condition, timeout=45, what=None):
    """The first truthy result of `condition`. The timeout is long: it only ends a failure."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Timed out waiting for {what() if what else condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
