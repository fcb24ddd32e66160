"""The Reckon SDK."""

from reckon.artifacts import Artifact, Promotion
from reckon.async_client import AsyncClient
from reckon.channel import Tls
from reckon.client import Client
from reckon.errors import ReckonError
from reckon.jobs import Job, JobUpdate
from reckon.plans import Backtrack, DroppedItem, Forecast, Operation, Plan, PlanOptions, Thought
from reckon.requests import SolveOptions
from reckon.results import Execution, Model, Sandbox, Scores, Solution, Step, Usage

__all__ = [
    "Artifact",
    "AsyncClient",
    "Backtrack",
    "Client",
    "DroppedItem",
    "Execution",
    "Forecast",
    "Job",
    "JobUpdate",
    "Model",
    "Operation",
    "Plan",
    "PlanOptions",
    "Promotion",
    "ReckonError",
    "Sandbox",
    "Scores",
    "Solution",
    "SolveOptions",
    "Step",
    "Thought",
    "Tls",
    "Usage",
]
