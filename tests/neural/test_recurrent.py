import numpy
import pytest

import npx
from npx import autograd, np
from npx.testing import check_grad
from tests.neural.pytorch_reference import assert_matches, normals, torch
from tests.support import assert_same

KINDS = {
    "rnn_relu": (torch.nn.RNN, {"nonlinearity": "relu"}),
    "rnn_tanh": (torch.nn.RNN, {}),
    "gru": (torch.nn.GRU, {}),
    "lstm": (torch.nn.LSTM, {}),
    "projected": (torch.nn.LSTM, {"proj_size": 2}),
}
STEPS, BATCH, FEATURES, SIZE = 4, 3, 2, 3


def layers(kind, lengths=None, count=2, bidirectional=True, **options):
    """Our function, PyTorch's, and arguments for them."""
    make, extra = KINDS[kind]
    module = make(FEATURES, SIZE, count, bidirectional=bidirectional, dtype=torch.float64, **extra)
    shapes = {name: x.shape for name, x in sorted(module.named_parameters(), key=lambda item: "bias" in item[0])}
    sizes = [shape.numel() for shape in shapes.values()]
    is_lstm, rows = make is torch.nn.LSTM, count * (1 + bidirectional)

    def theirs(x, flat, *states):
        parameters = {name: part.reshape(shapes[name]) for name, part in zip(shapes, flat.split(sizes))}
        if lengths:
            x = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        y, last = torch.func.functional_call(module, parameters, (x, states if is_lstm else states[0]))
        if lengths:
            y = torch.nn.utils.rnn.pad_packed_sequence(y, total_length=STEPS)[0]
        return [y, *last] if is_lstm else [y, last]

    def ours(*arrays):
        return npx.rnn(
            *arrays,
            sequence_length=lengths,
            use_sequence_length=bool(lengths),
            mode="lstm" if is_lstm else kind,
            state_size=SIZE,
            num_layers=count,
            bidirectional=bidirectional,
            state_outputs=True,
            projection_size=extra.get("proj_size"),
            **options,
        )

    states = [(rows, BATCH, extra.get("proj_size", SIZE))] + [(rows, BATCH, SIZE)] * is_lstm
    return ours, theirs, [x / 2 for x in normals((STEPS, BATCH, FEATURES), sum(sizes), *states)]


@pytest.mark.parametrize("lengths", [None, [2, 4, 1]])
@pytest.mark.parametrize("kind", KINDS)
def test_against_pytorch(device, kind, lengths):
    assert_matches(*layers(kind, lengths), "float32")


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_in_kernels(kernels, kind):
    assert_matches(*layers(kind, count=1, bidirectional=False), "float32")


def test_half_precision(device):
    assert_matches(*layers("lstm"), "float16")


@pytest.mark.parametrize("result", [0, 1, 2])
def test_one_result_alone(result):
    ours, theirs, arrays = layers("projected", count=1)
    assert_matches(lambda *args: ours(*args)[result], lambda *args: theirs(*args)[result], arrays)


@pytest.mark.parametrize("kind", KINDS)
def test_second_derivatives(kind):
    ours, _, arrays = layers(kind, [2, 4, 0], count=1, bidirectional=False)
    check_grad(ours, *arrays, order=2)


@pytest.mark.parametrize("kind", ["rnn_relu", "gru", "lstm"])
def test_padding_is_never_read(kind):
    ours, theirs, arrays = layers(kind, [2, 4, 1])
    arrays[0][2:, 0] = numpy.nan
    assert_matches(ours, theirs, arrays)


def test_an_empty_sequence_keeps_its_state():
    ours, _, arrays = layers("lstm", [2, 4, 0])
    y, h, c = ours(*arrays)
    assert_same(y[:, 2], numpy.zeros((STEPS, 2 * SIZE)))
    assert_same(h[:, 2], arrays[2][:, 2])
    assert_same(c[:, 2], arrays[3][:, 2])


def test_clipped_cell_state(device):
    def by_loop(x, flat, h, c):
        wx, wh, bx, bh = flat.split([4 * SIZE * FEATURES, 4 * SIZE * SIZE, 4 * SIZE, 4 * SIZE])
        hs = []
        for step in x:
            i, f, u, o = (step @ wx.view(-1, FEATURES).T + h @ wh.view(-1, SIZE).T + bx + bh).chunk(4, -1)
            c = (f.sigmoid() * c + i.sigmoid() * u.tanh()).clamp(-0.2, 0.3)
            h = o.sigmoid() * c.tanh()
            hs.append(h)
        return [torch.cat(hs), h, c]

    bounds = {"count": 1, "bidirectional": False, "lstm_state_clip_min": -0.2, "lstm_state_clip_max": 0.3}
    ours, _, arrays = layers("lstm", **bounds)
    assert_matches(ours, by_loop, arrays)
    arrays = list(map(np.array, arrays))
    arrays[3][0, 0, 0] = numpy.nan
    assert np.isnan(ours(*arrays)[0]).any()
    assert not np.isnan(layers("lstm", lstm_state_clip_nan=True, **bounds)[0](*arrays)[0]).any()


def test_dropout_is_between_layers_and_only_in_training():
    (dropping, _, arrays), whole = layers("gru", p=0.5), layers("gru")[0]
    want, want_states = (x.asnumpy() for x in whole(*arrays))
    assert_same(dropping(*arrays)[0], want)
    np.random.seed(0)
    with autograd.train_mode():
        y, states = dropping(*arrays)
    assert_same(states[:2], want_states[:2])
    assert y.all()
    assert not np.allclose(y, want)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": None}, "mode is None"),
        ({"mode": "gru"}, r"parameters has shape \(8,\); expected \(24,\)"),
        ({"num_layers": 2}, "state has shape"),
        ({"projection_size": 1}, "projection_size"),
        ({"sequence_length": [1, 4], "use_sequence_length": True}, "sequence_length holds 4"),
        ({"sequence_length": [1, 2]}, "sequence_length is given"),
    ],
)
def test_errors(options, message):
    options = {"mode": "rnn_tanh", "state_size": 1, "num_layers": 1, **options}
    with pytest.raises(ValueError, match=f"^rnn: {message}"):
        npx.rnn(np.ones((3, 2, 5)), np.ones(8), np.ones((1, 2, 1)), **options)


def test_sequence_operators(device):
    x, lengths = np.arange(8).reshape(4, 2), [3.7, 1]
    assert_same(npx.sequence_mask(x, lengths, True, -1), [[0, 1], [2, -1], [4, -1], [-1, -1]])
    assert_same(npx.sequence_mask(x.T, lengths, True, axis=1), [[0, 2, 4, 0], [1, 0, 0, 0]])
    assert_same(npx.sequence_last(x.T, lengths, True, axis=1), [4, 1])
    assert_same(npx.sequence_reverse(x, lengths, True), [[4, 1], [2, 3], [0, 5], [6, 7]])
    assert_same(npx.sequence_mask(x, lengths), x.asnumpy())
    assert_same(npx.sequence_last(x, lengths), [6, 7])
    assert_same(npx.sequence_reverse(x, lengths), x.asnumpy()[::-1])


@pytest.mark.parametrize("name", ["sequence_mask", "sequence_last", "sequence_reverse"])
def test_sequence_gradients_and_errors(name):
    operator, x = getattr(npx, name), np.array(normals((4, 2, 3))[0])
    check_grad(lambda x: np.sin(operator(x, [3, 1], True)), x, order=2)
    assert not np.shares_memory(operator(x), x)
    for lengths in ([5, 1], [-1, 1], [1, 1, 1]):
        with pytest.raises(ValueError, match=f"^{name}: sequence_length"):
            operator(x, lengths, True)


def test_the_filler_must_fit_the_dtype():
    assert_same(npx.sequence_mask([[1.0], [2.0]], [1], True, numpy.nan), [[1], [numpy.nan]])
    with pytest.raises(ValueError, match=r"^sequence_mask: value is -inf"):
        npx.sequence_mask([[1], [2]], [1], True, -numpy.inf)
