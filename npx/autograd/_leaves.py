"""Arrays with a gradient attached, and the backward pass that fills those in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from npx import np
from npx._core import tape
from npx._core.array import Array, ndarray, scalar, storage_of
from npx._core.tape import Entry, Leaf, Leaves, Link, Window
from npx._core.temporaries import is_alone
from npx._kernels.buffers import overlaps_itself
from npx.autograd._engine import Pass
from npx.autograd._modes import scope
from npx.autograd._shadows import has_frame, shadow, window_of
from npx.np._members import method

_REQUESTS = ("write", "add", "null")

_retained: WeakKeyDictionary[Leaf, int] = WeakKeyDictionary()
"""For a leaf that is a recorded result, the number of its entry, to which earlier uses of it are linked."""


def _window(x: ndarray) -> Window | None:
    return None if x._base is None else tape.window_of(x._base, x._content)


def _leaf(x: ndarray) -> Leaf | None:
    storage = tape.owner_of(x)._storage
    if storage is None or not storage.leaves:
        return None
    return next((leaf for leaf in storage.leaves if leaf.window == _window(x)), None)


def _set_leaf(x: ndarray, leaf: Leaf | None) -> None:
    owner, storage, replaced = tape.owner_of(x), storage_of(x), _leaf(x)
    storage.leaves = tuple(each for each in (*storage.leaves, leaf) if each is not None and each is not replaced)
    before, starting = owner._entry, [leaf]
    if type(before) is Leaves:
        starting += before.saved
        before = before.links[0][0] if before.links else None  # type: ignore[index]
    if before is not None and before.links is None:
        before = None
    # A leaf that is already in the history would be counted twice if it started another version here.
    leaves = tuple(each for each in storage.leaves if before is None or each in starting)
    owner._entry = Leaves(owner, before, leaves) if leaves else before
    if leaf is not None and before is not None:
        _retained[leaf] = before.order


def _attach(x: ndarray, buffer: Any, request: str) -> None:
    if request not in _REQUESTS:
        raise ValueError(f"grad_req is {request!r}; expected 'write', 'add' or 'null'")
    if x.dtype.kind not in "fc" or tape.owner_of(x).dtype.kind not in "fc":
        raise TypeError(f"an array of {x.dtype} has no gradient; convert it with .astype(float) first")
    if any(overlaps_itself(each.shape, each.strides, each.itemsize) for each in (x, tape.owner_of(x))):
        raise ValueError("cannot attach a gradient to an array whose elements overlap; attach it to a copy")
    buffer = np.zeros_like(x) if buffer is None else buffer
    leaf, entry = _leaf(x), tape.owner_of(x)._entry
    if leaf is not None and type(entry) is Leaves and leaf in entry.saved:
        leaf.grad, leaf.request = buffer, request  # what is recorded already reaches the new buffer
    else:
        _set_leaf(x, Leaf(_window(x), buffer, request))


@method
def attach_grad(self: ndarray, grad_req: str = "write") -> None:
    """Track this array and give it a zero `grad`, which each backward pass will "write", "add" to or leave ("null")."""
    _attach(self, None, grad_req)


@method
def drop_grad(self: ndarray) -> None:
    """Undo `attach_grad`."""
    if (leaf := _leaf(self)) is not None:
        leaf.request = "null"
        _set_leaf(self, None)


@method
def detach(self: ndarray) -> Any:
    """A copy with no history. A large one is made only if either array is written."""
    with scope(False, None):
        copy = np.array(self)
        return copy[()] if type(self) is scalar else copy


def _grad(self: ndarray) -> Any:
    leaf = _leaf(self)
    return None if leaf is None else leaf.grad


def _set_grad(self: ndarray, value: Any) -> None:
    """So that `x.grad *= 0.5` works."""
    if _leaf(self) is None:
        raise AttributeError("this array has no gradient to set; call attach_grad() first")
    if value is None:
        raise TypeError(
            "a gradient cannot be set to None; clear it with x.grad[...] = 0, or remove it with drop_grad()"
        )
    if value is not _grad(self):
        _grad(self)[...] = value


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def mark_variables(variables: Any, gradients: Any, grad_reqs: str | Sequence[str] = "write") -> None:
    """`attach_grad` with buffers of your own; each argument is one value or a list."""
    variables, gradients = _listed(variables), _listed(gradients)
    requests = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    if not len(variables) == len(gradients) == len(requests):
        raise ValueError(
            f"mark_variables: got {len(variables)} variables, {len(gradients)} gradients and {len(requests)} requests"
        )
    for x, buffer in zip(variables, gradients):
        if not isinstance(x, Array) or not isinstance(buffer, Array):
            raise TypeError("mark_variables: variables and gradients must be npx arrays")
        if (x.shape, x.dtype, x.device) != (buffer.shape, buffer.dtype, buffer.device):
            raise ValueError("mark_variables: a gradient must have its variable's shape, dtype and device")
    for x, buffer, request in zip(variables, gradients, requests):
        _attach(x, buffer, request)


def _head_gradient(head: Any, g: Any) -> Any:
    """The gradient that a pass starts from: ones, or `g` checked against the result."""
    if g is None:
        return np.broadcast_to(np.ones((), head.dtype, device=head.device), head.shape)
    g = g if isinstance(g, Array) else np.asarray(g, device=head.device)
    if g.shape != head.shape or g.device is not head.device:
        raise ValueError(
            f"the head gradient has shape {g.shape} on {g.device}, "
            f"but the result has shape {head.shape} on {head.device}"
        )
    return g


def _run(heads: Any, head_grads: Any, retain: bool, recorded: bool) -> dict[Leaf, Any]:
    """The gradient of each leaf that is reached."""
    retained = dict(_retained.copy())
    found = Pass(retain, watched=set(retained.values())).run(_seeds(heads, head_grads), recorded)
    with scope(recorded, None):
        return _by_leaf(found, retained)


def _seeds(heads: Any, head_grads: Any) -> list[tuple[Link, Any]]:
    given = [head_grads] if isinstance(heads, Array) and not _holds_gradients(heads, head_grads) else head_grads
    heads = _listed(heads)
    given = [None] * len(heads) if given is None else _listed(given)
    if len(given) != len(heads):
        raise ValueError(f"got {len(heads)} heads but {len(given)} head gradients")
    seeds = []
    for head, g in zip(heads, given):
        link = tape.history(head) if isinstance(head, Array) else None
        if link is None:
            raise ValueError(
                "cannot differentiate a value that was not recorded: call attach_grad() on an input, "
                "and compute the value from it inside `with autograd.record():`"
            )
        seeds.append((link, _head_gradient(head, g)))
    return seeds


def _holds_gradients(head: Any, given: Any) -> bool:
    """Whether this is a list of one head gradient, rather than the gradient written as a list."""
    return (
        isinstance(given, list | tuple) and len(given) == 1 and (given[0] is None or np.shape(given[0]) == head.shape)
    )


def _by_leaf(found: dict[Entry, Any], retained: dict[Leaf, int]) -> dict[Leaf, Any]:
    """Each leaf's window of the gradients, summed over its versions."""
    totals: dict[Leaf, Any] = {}
    for entry, whole in found.items():
        if type(entry) is Leaves:
            # The gradient of a retained result is taken at its own entry, where all of its uses meet.
            made = entry.links[0][0].order if entry.links else None  # type: ignore[index]
            leaves = [leaf for leaf in entry.saved if made is None or retained.get(leaf) != made]
        else:
            leaves = [leaf for leaf, order in retained.items() if order == entry.order]
        for leaf in leaves:
            g = whole
            if leaf.window is not None:
                frame = leaf.window.frame
                fits = isinstance(g, Array) and g._base is None and has_frame(g, frame)
                g = window_of(g if fits else shadow(g, entry.shape, entry.dtype, frame), leaf.window)
            totals[leaf] = totals[leaf] + g if leaf in totals else g
    return totals


def backward(heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """Differentiate the sum of a result or a list of them, weighted by `head_grads`, into each `x.grad`.

    `train_mode` is accepted and unused: the tape remembers the mode of the forward pass.
    """
    totals = _run(heads, head_grads, retain_graph, recorded=False)
    with scope(False, None):
        # A head gradient may be one of the buffers that are about to be written.
        buffers = {id(tape.owner_of(leaf.grad)) for leaf in totals}
        totals = {
            leaf: g.copy() if isinstance(g, Array) and id(tape.owner_of(g)) in buffers else g
            for leaf, g in totals.items()
        }
        while totals:
            leaf = next(iter(totals))
            if leaf.request == "write":
                leaf.grad[...] = totals.pop(leaf)
            elif leaf.request == "add":
                leaf.grad += totals.pop(leaf)
            else:
                del totals[leaf]


def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[Any]:
    """The gradients for attached `variables`, as a list of new arrays; their `.grad` is left alone.

    `create_graph` records this pass, so that the gradients can be differentiated in turn.
    """
    leaves = [_leaf(x) if isinstance(x, Array) else None for x in _listed(variables)]
    if None in leaves:
        raise ValueError(f"variable {leaves.index(None)} has no gradient attached; call attach_grad() before recording")
    retain = create_graph if retain_graph is None else retain_graph
    totals = _run(heads, head_grads, retain, recorded=create_graph)
    with scope(create_graph, None):
        for k, leaf in enumerate(leaves):
            if leaf not in totals:
                raise ValueError(f"the heads do not depend on variable {k}")
        boxes = [[totals[leaf]] for leaf in leaves]  # type: ignore[index]
        del totals
        return [box[0] if not create_graph and is_alone(box) else np.array(box[0]) for box in boxes]


def _backward(self: ndarray, out_grad: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """Differentiate this result's sum, weighted by `out_grad`, into the `grad` of each attached array."""
    backward([self], [out_grad], retain_graph)


setattr(ndarray, "backward", _backward)  # noqa: B010
setattr(ndarray, "grad", property(_grad, _set_grad, doc="The attached gradient, or None."))  # noqa: B010
