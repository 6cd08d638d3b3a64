"""Recording, and gradients of what was recorded."""

from npx._core import naming as _naming
from npx.autograd._anomaly import detect_anomaly
from npx.autograd._function import Function
from npx.autograd._leaves import backward, grad, mark_variables
from npx.autograd._modes import (
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    set_recording,
    set_training,
    train_mode,
)

__all__ = [
    "Function",
    "backward",
    "detect_anomaly",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]
_naming.publish(__name__)
