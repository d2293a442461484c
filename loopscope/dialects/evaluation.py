"""`gen_ai.evaluation.result`: a score, and a pass or a fail where its label plainly says so."""

from loopscope.dialects.fields import identifier, number, outcome, text
from loopscope.dialects.reading import Reading
from loopscope.spans import Attributes, Span

EVENT = "gen_ai.evaluation.result"


def evaluations(span: Span) -> list[Reading]:
    """The results that the span carries as events."""
    return [
        result(event["attributes"])
        for event in span.events
        if event.get("name") == EVENT and isinstance(event.get("attributes"), dict)
    ]


def result(attributes: Attributes) -> Reading:
    # An evaluator that broke has judged nothing, whatever label it left.
    broke = bool(attributes.get("error.type"))
    return Reading(
        "evaluation",
        name=text(attributes, ("gen_ai.evaluation.name",)) or "evaluation",
        response_id=identifier(attributes.get("gen_ai.response.id")),
        error=broke,
        score=None if broke else number(attributes.get("gen_ai.evaluation.score.value")),
        passed=None if broke else outcome(attributes.get("gen_ai.evaluation.score.label")),
    )
