"""Loops and branches over callbacks. They are plain Python, so the callbacks may close over tracked arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npx import np
from npx._neural._checks import Checks

Callback = Callable[..., Any]


def _nested(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _leaves(item)] if _nested(value) else [value]


def _mapped(function: Callback, *values: Any) -> Any:
    """`function` of the corresponding arrays in nested lists of one structure."""
    if _nested(values[0]):
        return [_mapped(function, *items) for items in zip(*values)]
    return None if values[0] is None else function(*values)


def _copied(value: Any) -> Any:
    return _mapped(np.copy, value)


def _callable(check: Checks, **functions: Any) -> None:
    for argument, function in functions.items():
        if not callable(function):
            raise check.error(argument, f"is a {type(function).__name__}", "a function", TypeError)


def _holds(check: Checks, argument: str, answer: Any) -> bool:
    if np.size(answer) != 1:
        raise check.error(argument, f"returned shape {np.shape(answer)}", "a single truth value")
    return bool(answer)


class _Steps:
    """The outputs of a loop's steps, which must all have the same structure and shapes."""

    def __init__(self, check: Checks, argument: str) -> None:
        self.check, self.argument = check, argument
        self.outputs: list[Any] = []

    def add(self, returned: Any, before: Any) -> Any:
        """Takes what the callback returned and the states that it was given; gives the new states."""
        if not _nested(returned) or len(returned) != 2:
            raise self.check.error(self.argument, "did not return a pair", "(outputs, new states)", TypeError)
        output, states = returned
        if len(_leaves(states)) != len(_leaves(before)):
            given = f"returned {len(_leaves(states))} states"
            raise self.check.error(self.argument, given, f"{len(_leaves(before))}, as many as it was given")
        if self.outputs and (shapes := _mapped(np.shape, output)) != (first := _mapped(np.shape, self.outputs[0])):
            given = f"returned outputs of shapes {shapes} at step {len(self.outputs)}"
            raise self.check.error(self.argument, given, f"{first}, as at step 0")
        # An output is often a state too, which the next step may change in place.
        self.outputs.append(_copied(output))
        return states

    def stacked(self, rows: int) -> Any:
        def stack(*steps: Any) -> Any:
            done = np.stack(steps)
            if len(steps) == rows:
                return done
            return np.concatenate([done, np.zeros_like(done, shape=(rows - len(steps), *done.shape[1:]))])

        return _mapped(stack, *self.outputs) if self.outputs and self.outputs[0] is not None else []


def foreach(body: Callback, data: Any, init_states: Any) -> tuple[Any, Any]:
    """Calls `out, states = body(item, states)` for each entry of axis 0; gives `(stacked outs, last states)`.

    `data`, the outs and the states may each be an array or nested lists of arrays. With no steps, or an `out` of None,
    the stacked outs are `[]`.
    """
    check = Checks("foreach", *_leaves(data))
    _callable(check, body=body)
    data = _mapped(lambda x: check.array(x, "data"), data)
    shapes = [x.shape for x in _leaves(data) if x is not None]
    if len({shape[:1] for shape in shapes}) != 1 or not shapes[0]:
        raise check.error("data", f"has shapes {shapes}", "one or more arrays of the same length")
    steps, states = _Steps(check, "body"), init_states
    for step in range(shapes[0][0]):
        states = steps.add(body(_mapped(lambda x, step=step: x[step, ...], data), states), states)
    return steps.stacked(shapes[0][0]), states


def while_loop(cond: Callback, func: Callback, loop_vars: Any, max_iterations: int | None = None) -> tuple[Any, Any]:
    """Calls `out, vars = func(*vars)` while `cond(*vars)` holds; gives `(stacked outs, last vars)`.

    `max_iterations` is required. It ends the loop, and every stack has that many rows, the unused ones zero. With no
    steps, or an `out` of None, the stacked outs are `[]`.
    """
    check = Checks("while_loop")
    _callable(check, cond=cond, func=func)
    limit = check.integer(max_iterations, "max_iterations", 0)
    steps, variables = _Steps(check, "func"), loop_vars
    for _ in range(limit):
        arguments = variables if _nested(variables) else [variables]
        if not _holds(check, "cond", cond(*arguments)):
            break
        variables = steps.add(func(*arguments), variables)
    return steps.stacked(limit), variables


def cond(pred: Callback, then_func: Callback, else_func: Callback, inputs: Any, name: str = "cond") -> Any:
    """`then_func(*inputs)` if `pred(*inputs)` holds, else `else_func(*inputs)`. Only that branch runs.

    `name` stands for the operator in error messages.
    """
    check = Checks(name)
    _callable(check, pred=pred, then_func=then_func, else_func=else_func)
    arguments = inputs if _nested(inputs) else [inputs]
    return (then_func if _holds(check, "pred", pred(*arguments)) else else_func)(*arguments)
