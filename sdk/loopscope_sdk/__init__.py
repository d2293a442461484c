"""Loopscope's SDK: what an agent loop imports to be observed and kept within its budget."""

from loopscope.errors import LoopscopeError
from loopscope.findings import Finding
from loopscope_sdk.budget import Budget
from loopscope_sdk.checks import Check
from loopscope_sdk.client import Client
from loopscope_sdk.current import current_run, current_turn
from loopscope_sdk.runs import Run
from loopscope_sdk.startup import flush, init
from loopscope_sdk.turns import Turn

__all__ = [
    "Budget",
    "Check",
    "Client",
    "Finding",
    "LoopscopeError",
    "Run",
    "Turn",
    "current_run",
    "current_turn",
    "flush",
    "init",
    "run",
]

run = Run
