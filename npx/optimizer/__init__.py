"""Optimisers that update a list or dict of arrays in place, and schedules for their learning rates."""

from npx._core import naming as _naming
from npx.optimizer._algorithms import (
    FTML,
    FTRL,
    LAMB,
    SGD,
    AdaDelta,
    AdaGrad,
    Adam,
    Adamax,
    AdamW,
    Nadam,
    RMSProp,
    Signum,
)
from npx.optimizer._optimizer import Optimizer
from npx.optimizer._schedules import CosineSchedule, PolynomialSchedule, StepSchedule

__all__ = [
    "FTML",
    "FTRL",
    "LAMB",
    "SGD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Adamax",
    "CosineSchedule",
    "Nadam",
    "Optimizer",
    "PolynomialSchedule",
    "RMSProp",
    "Signum",
    "StepSchedule",
]
_naming.publish(__name__)
