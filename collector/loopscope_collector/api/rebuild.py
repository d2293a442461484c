"""The route behind `loopscope rebuild`."""

from fastapi import APIRouter

from loopscope_collector.collector import CollectorDep

router = APIRouter()


@router.post("/api/v1/rebuild")
def rebuild(collector: CollectorDep) -> dict[str, int]:
    collector.derivation.rebuild()
    return {}
