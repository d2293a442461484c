"""[mapping]: where a sender that knows nothing of Loopscope keeps what Loopscope needs."""

from loopscope.config.values import Section


class AttributeMapping(Section):
    """Each name is that of an attribute, on a span of the run or on its resource."""

    loop: str | None = None
    task: str | None = None
    version: str | None = None
    verdict: str | None = None
    conversation: str | None = None  # traces that share this attribute's value are one run
