"""The JSON API: one module with a `router` for each area."""

from loopscope_collector.api import (
    alerts,
    backtest,
    calibration,
    costs,
    doctor,
    health,
    imports,
    prices,
    report,
    sql,
    upkeep,
    verdicts,
)

_AREAS = (alerts, backtest, calibration, costs, doctor, health, imports, prices, report, sql, upkeep, verdicts)

ROUTERS = [area.router for area in _AREAS]
