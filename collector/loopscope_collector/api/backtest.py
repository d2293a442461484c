"""What the advice to stop would have saved and lost."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from loopscope.backtest import backtest
from loopscope_collector.collector import CollectorDep

router = APIRouter()


@router.get("/api/v1/backtest")
def get_backtest(collector: CollectorDep, loop: str | None = None) -> dict[str, Any]:
    return {"loops": [asdict(found) for found in backtest(collector.store, collector.config, loop)]}
