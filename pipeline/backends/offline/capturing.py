"""Pick what is worth keeping of a conversation."""

from pipeline.model.capturing import Capture, Captured


def capture(request: Capture) -> Captured:
    raise NotImplementedError
