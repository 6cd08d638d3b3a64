"""`NPX_CHECK_BOUNDS=1`. The mode is fixed when a process starts, so one child process meets every false layout."""

import json
import operator
import os
import subprocess
import sys

import numpy
from numpy.lib.stride_tricks import as_strided

from npx._kernels import settings, space
from npx._kernels.cpu import bounds, gathering, launch, rows, small_matrices
from npx._kernels.program import Fold, Operation, Program

DOUBLE = numpy.dtype("float64")
ADD = Operation("add", (DOUBLE, DOUBLE), DOUBLE, operator.add)
SUM = Program((DOUBLE, DOUBLE), ((ADD, (0, 1)),), (2,))
FOLD = Fold(ADD, 0, numpy.add)


def mapped(planned, given):
    launch.run(launch.map_job(SUM, planned, planned[-1].shape, (0,)), given)


def folded(program, planned, given, axis):
    shape, axes = planned[0].shape, (axis,)
    job = launch.fold_job(program, planned, shape, (0, 1), axes)
    return launch.reduce(job, given, space.reduction(shape, (0, 1), axes), FOLD)[0]


def short_input(memory):
    x = numpy.ones(100)
    mapped([x, x, x], [x, x[:99], x.copy()])


def short_output(memory):
    x = numpy.ones(100)
    mapped([x, x, x], [x, x, memory[:99]])


def false_stride_of_input(memory):
    x, wide = numpy.ones(100), numpy.ones(200)
    mapped([wide[::2], x, x], [x, x, x.copy()])


def false_negative_stride_of_output(memory):
    x = numpy.ones(100)
    mapped([x, x, x[::-1]], [x, x, memory[98::-1]])


def empty_broadcast_input(memory):
    x = numpy.ones(100)
    mapped([x, x[:1], x], [x, x[:0], x.copy()])


def view_beyond_its_owner(memory):
    x = numpy.ones(100)
    operands = [as_strided(numpy.ones(99), (100,)), x, x.copy()]
    mapped(operands, operands)


def short_rows_to_fold(memory):
    x = numpy.ones((4, 100))
    folded(Program((DOUBLE,), (), (0,)), [x], [x.ravel()[:-1]], 1)


def short_columns_to_fold(memory):
    x = numpy.ones((4, 100))
    folded(SUM, [x, x], [x, x.ravel()[:-1]], 0)


def block_beyond_the_scratch(memory):
    x, out = numpy.ones((2, 4000)), numpy.empty(4000)
    words = launch.fold_words(launch.fold_job(SUM, [x, x], x.shape, (0, 1), (0,)), [x, x], FOLD, 2, 4000, out)
    words[launch.drivers.BLOCK] += 1
    launch._share(launch.drivers.FOLD_COLUMNS, words, 1, 1)


def short_result_of_fold(memory):
    x = numpy.ones((100, 4))
    job = launch.fold_job(SUM, [x, x], x.shape, (0, 1), (1,))
    launch._share(launch.drivers.FOLD_ROWS, launch.fold_words(job, [x, x], FOLD, 4, 1, memory[:99]), 100, 4)


def rows_beyond_their_owner(memory):
    rows.softmax(as_strided(numpy.ones(39), (4, 10), (80, 8)))


def matrices_beyond_their_owner(memory):
    small_matrices.det(as_strided(numpy.arange(39.0), (10, 2, 2), (32, 16, 8)))


def take(a, length, index, out):
    gathering._rows(0, len(index), 1, a, length, 1, index, out, numpy.zeros(1, numpy.int64))


def false_length_in_numba(memory):
    take(numpy.ones(10), 11, numpy.array([10]), numpy.empty(1))


def short_output_in_numba(memory):
    take(numpy.ones(10), 10, numpy.zeros(100, numpy.int64), memory[:99])


CASES = {
    short_input: "operand 1",
    short_output: "operand 2",
    false_stride_of_input: "operand 0",
    false_negative_stride_of_output: "operand 2",
    empty_broadcast_input: "operand 1",
    view_beyond_its_owner: "operand 0",
    short_rows_to_fold: "operand 0",
    short_columns_to_fold: "operand 1",
    block_beyond_the_scratch: "its scratch",
    short_result_of_fold: "its result",
    rows_beyond_their_owner: "operand 0",
    matrices_beyond_their_owner: "operand 3",
    false_length_in_numba: "operand 0",
    short_output_in_numba: "operand 4",
}


def report():
    settings.fuse, found = "always", {}
    for case in CASES:
        memory = numpy.zeros(300)
        try:
            case(memory[100:])
        except bounds.OutOfBounds as error:
            found[case.__name__] = str(error), bool(memory[:100].any() or memory[199:].any())
    x, out = numpy.arange(400.0).reshape(4, 100), numpy.empty(100)
    mapped([x[0], x[1, ::-1], out], [x[0], x[1, ::-1], out])
    found["honest"] = out.tolist(), folded(SUM, [x, x], [x, x], 0).ravel().tolist()
    print(json.dumps(found))


def child(mode, *arguments):
    environment = os.environ | {"NPX_CHECK_BOUNDS": mode}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False)


def test_every_false_layout_is_refused_and_touches_nothing():
    done = child("1", "-m", "tests.kernels.test_bounds_checks")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found.pop("honest") == [[199.0] * 100, [1200.0 + 8 * k for k in range(100)]]
    assert list(found) == [case.__name__ for case in CASES]
    for (message, touched), memory in zip(found.values(), CASES.values()):
        assert f"outside the memory of {memory};" in message
        assert not touched


def test_a_misspelt_switch_is_refused():
    assert "NPX_CHECK_BOUNDS is 'yes'; expected 0 or 1" in child("yes", "-c", "import npx").stderr


if __name__ == "__main__":
    report()
