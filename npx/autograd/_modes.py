"""The two flags of a thread or task: recording and training."""

from __future__ import annotations

import weakref
from contextlib import AbstractContextManager, ContextDecorator
from contextvars import ContextVar
from functools import partial
from typing import Any

from npx._core import tape

training: ContextVar[bool] = ContextVar("npx.training", default=False)


def is_recording() -> bool:
    """Whether this thread or task is inside `record`."""
    recording = tape.mode.get()
    return isinstance(recording, tape.Recording) and recording.open


def is_training() -> bool:
    """Whether operators such as dropout are in their training mode."""
    return training.get()


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off, and return what it was."""
    recording = tape.mode.get()
    before = isinstance(recording, tape.Recording) and recording.open
    if is_recording and not before:
        _unscoped.set((started := tape.Recording(), False if recording is False else None))
        tape.mode.set(started)
        started.start()
    elif before and not is_recording:
        # Only inside a block is this a pause. A thread left paused would drop the gradients of work sent to it.
        unscoped = _unscoped.get()
        tape.mode.set(unscoped[1] if unscoped is not None and unscoped[0] is recording else False)
        _close_unscoped(None)
    return before


_unscoped: ContextVar[Any] = ContextVar("npx.unscoped", default=None)
"""The recording that `set_recording` opened in the innermost block or outside all, and the mode before it."""


def _close_unscoped(outer: Any) -> None:
    if (unscoped := _unscoped.get()) is not None:
        unscoped[0].close()
    _unscoped.set(outer)


def set_training(train_mode: bool) -> bool:
    """Turn training on or off, and return what it was."""
    before = training.get()
    training.set(bool(train_mode))
    return before


class _SureExit:
    """An `__exit__` that Ctrl-C cannot skip, as it can any Python function by striking before the first line.

    A `with` statement fetches its exit before it enters, and drops it however it ends. So the block is also left then.
    """

    def __get__(self, block: scope | None, owner: type) -> Any:
        if block is None:
            return scope.leave
        leave = partial(scope.leave, block)
        if block.before is None:
            block.watch = weakref.ref(leave, block.leave)
        return leave


class scope(ContextDecorator):
    """Sets the flags for a block; None leaves one alone."""

    before: tuple[Any, bool, Any] | None = None
    opened: tape.Recording | None = None
    watch: Any = None

    def __init__(self, recording: bool | None, train: bool | None) -> None:
        self.recording, self.train = recording, train

    def _recreate_cm(self) -> scope:
        return scope(self.recording, self.train)

    def __enter__(self) -> None:
        if self.before is not None:
            raise RuntimeError("this block has been entered already; make a new one for each `with`")
        recording = self.recording
        self.before = tape.mode.get(), training.get(), _unscoped.get()
        if recording is not None and self.before[2] is not None:
            _unscoped.set(None)
        if recording and not is_recording():
            self.opened = tape.Recording()
            tape.mode.set(self.opened)
            self.opened.start()
        elif recording is False:
            tape.mode.set(False)
        if self.train is not None:
            training.set(bool(self.train))

    def leave(self, *_: Any) -> None:
        """Each step can be repeated, in case it was interrupted."""
        if self.before is not None:
            mode, was_training, unscoped = self.before
            if self.opened is not None:
                self.opened.close()
            if self.recording is not None:
                if _unscoped.get() is not unscoped:
                    _close_unscoped(unscoped)
                tape.mode.set(mode)
            if self.train is not None:
                training.set(was_training)
        self.before = self.watch = None

    __exit__ = _SureExit()


def record(train_mode: bool = True) -> AbstractContextManager[None]:
    """A block whose work on tracked arrays can be differentiated."""
    return scope(True, train_mode)


def pause(train_mode: bool = False) -> AbstractContextManager[None]:
    """A block, inside `record`, whose work is not recorded."""
    return scope(False, train_mode)


def train_mode() -> AbstractContextManager[None]:
    """A block in training mode, whether or not it is recorded."""
    return scope(None, True)


def predict_mode() -> AbstractContextManager[None]:
    """A block in prediction mode, whether or not it is recorded."""
    return scope(None, False)
