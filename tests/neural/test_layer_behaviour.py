"""What a comparison of values does not show: modes, writes, edges, memory and errors."""

import tracemalloc
import warnings

import numpy
import pytest

import npx
from npx import autograd, np
from npx._neural import _channel_norms
from tests.neural.pytorch_reference import normal
from tests.support import assert_same, tuned

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
INF, NAN = numpy.inf, numpy.nan


def test_dropout(device):
    x = np.ones((40, 50), "float32")
    unchanged = npx.dropout(x)
    assert_same(unchanged, x.asnumpy())
    assert not np.shares_memory(unchanged, x)
    np.random.seed(1)
    y, pullback = npx.vjp(lambda x: npx.dropout(x, 0.75, "always"), x)
    assert set(y.asnumpy().flat) == {0, 4}
    assert abs(y.mean().item() - 1) < 0.15
    assert_same(pullback(x)[0], y.asnumpy())
    with autograd.train_mode():
        np.random.seed(1)
        assert_same(npx.dropout(np.ones(x.shape, "float32", device="cpu"), 0.75), y.asnumpy())
        assert np.any(npx.dropout(x, 0.75) != y)
        shared = npx.dropout(x, axes=(0,)).asnumpy()
        assert_same(npx.dropout([INF, 1.0], 1), [0.0, 0.0])
        assert npx.dropout(3.0).item() in (0, 6)
    assert (shared == shared[0]).all()
    assert shared[0].std() > 0


def test_a_checkpoint_replays_dropout_and_updates_running_statistics_once():
    def run(wrap):
        running = np.zeros(3), np.ones(3)
        layer = wrap(lambda x: npx.dropout(npx.batch_norm(x, np.ones(3), np.zeros(3), *running)) * x)
        x = np.array(normal(8, 3))
        x.attach_grad()
        np.random.seed(0)
        with autograd.record():
            y = layer(x)
        y.backward()
        return x.grad, *running

    for got, want in zip(run(npx.checkpoint), run(lambda f: f)):
        assert_same(got, want.asnumpy(), 1e-14)


def test_rrelu(device):
    x = np.full(500, -1.0)
    assert_same(npx.leaky_relu(x, act_type="rrelu", lower_bound=0.25, upper_bound=0.75), numpy.full(500, -0.5))
    np.random.seed(0)
    with autograd.train_mode():
        y, pullback = npx.vjp(lambda x: npx.leaky_relu(x, act_type="rrelu"), x)
    assert 0.125 <= -y.max() < 0.135
    assert 0.324 < -y.min() <= 0.334
    assert_same(pullback(x)[0], y.asnumpy())


def test_elementwise_edges(device):
    assert_same(npx.round_ste([-2.5, 0.49999999999999994, 0.5, 1.5, INF]), [-3, 0, 1, 2, INF])
    assert_same(npx.grad(lambda x: npx.round_ste(x) + npx.sign_ste(x))(0.3), 2.0)
    assert_same(npx.activation([-1000.0, 1000.0], "softrelu"), [0.0, 1000.0])
    assert_same(npx.leaky_relu([-1000.0, 1000.0], act_type="elu"), [-0.25, 1000.0])
    assert_same(npx.gelu([-100, 100]), [0.0, 100.0])
    assert_same(npx.gelu(0.0, "tanh"), 0.0)
    assert_same(npx.broadcast_greater(np.array([1, 3], "int8"), 2), numpy.int8([0, 1]))
    assert_same(npx.constraint_check([True, True]), True)
    with pytest.raises(ValueError, match="positive"):
        npx.constraint_check([True, False], "positive")


def test_rows_with_nothing_in_them(device):
    x = np.array([[-INF, -INF], [0.0, -INF]])
    value, pullback = npx.vjp(lambda x: npx.logsumexp(x, 1), x)
    assert_same(value, [-INF, 0])
    assert_same(pullback(np.ones(2))[0], [[0.0, 0], [1, 0]])
    assert_same(npx.logsumexp(np.ones((2, 0)), 1, keepdims=True), [[-INF], [-INF]])
    assert_same(npx.logsumexp([INF, 1]), INF)
    loss, gradient = npx.value_and_grad(lambda x: npx.cross_entropy(x, [-100, 0]))(x)
    assert_same(loss, 0.0)
    assert_same(gradient, numpy.zeros((2, 2)))
    assert_same(npx.cross_entropy(x[1], [1.0, 0.0]), 0.0)
    assert_same(npx.cross_entropy(np.ones((1, 2)), [-100]), NAN)
    assert_same(npx.grad(lambda x: npx.norm(x)[0])(np.zeros(2)), [0.0, 0.0])
    loss, gradient = npx.value_and_grad(lambda x: npx.ctc_loss(x, [[1, 1]])[0])(np.ones((2, 1, 3)))
    assert_same(loss, INF)
    assert_same(gradient, numpy.zeros((2, 1, 3)))


def test_empty_batches(device):
    ones, running = np.ones(4), np.ones(4)
    layers = [
        lambda x: npx.layer_norm(x, ones, ones),
        lambda x: npx.group_norm(x, ones, ones, 2),
        lambda x: npx.batch_norm(x, ones, ones, running, running),
        lambda x: npx.fully_connected(x, np.ones((3, 4))),
        lambda x: npx.embedding([], x),
        lambda x: npx.cross_entropy(x, [], reduction="none"),
    ]
    for layer in layers:
        with autograd.train_mode():
            y, pullback = npx.vjp(layer, np.ones((0, 4)))
        assert (len(y), pullback(y)[0].shape) == (0, (0, 4))
    assert_same(running, numpy.ones(4))


def test_half_precision_accumulates_in_single(device):
    x = np.full((2, 3000), 200, "float16")
    assert_same(npx.rms_norm(x, 3000), numpy.ones((2, 3000), "float16"))
    gradient = npx.grad(lambda w: npx.embedding(np.zeros(3000, int), w).sum())(0 * x[:, :1])
    assert_same(gradient, numpy.float16([[3000], [0]]))


def test_batch_norm_writes_only_the_running_statistics():
    x, gamma, mean, variance = normal(6, 2), np.full(2, 3.0), numpy.zeros(2), np.ones(2)
    gamma.attach_grad()
    gamma.grad[:] = 7
    with autograd.record(), pytest.warns(UserWarning, match="fix_gamma"):
        y = npx.batch_norm(x, gamma, [0, 0], mean, variance, momentum=0.75)
    y.backward()
    assert_same(gamma, [3.0, 3.0])
    assert_same(gamma.grad, [0.0, 0.0])
    with warnings.catch_warnings(action="error"):
        npx.batch_norm(x, gamma, [0, 0], mean, variance, fix_gamma=True)
    assert_same(mean, x.mean(0) / 4, 1e-14)
    assert_same(variance, 0.75 + x.var(0) / 4, 1e-14)


def test_sync_batch_norm_pools_through_its_hook(device, monkeypatch):
    """The other rank is played by arithmetic on the second shard."""
    whole, ones = np.array(normal(7, 3, 2) + 100), np.ones(3)

    def on_first_rank(x):
        other, mean = x[2:], x.mean((0, 2), keepdims=True)
        sums = other.sum((0, 2), keepdims=True)
        sent = [np.stack([sums, np.full_like(sums, 10)]), np.square(other - mean).sum((0, 2), keepdims=True)]
        monkeypatch.setattr(_channel_norms, "sum_over_ranks", lambda own: own + sent.pop(0))
        return npx.sync_batch_norm(x[:2], ones, ones, np.zeros(3), np.ones(3), ndev=2)

    with autograd.train_mode():
        got, pull_got = npx.vjp(on_first_rank, whole)
        want, pull_want = npx.vjp(lambda x: npx.batch_norm(x, ones, ones, np.zeros(3), np.ones(3))[:2], whole)
    assert_same(got, want.asnumpy(), 1e-11)
    assert_same(pull_got(want)[0], pull_want(want)[0].asnumpy(), 1e-9)


ROWS, WIDTH = 256, 4096
LAYERS = {
    # The arrays of the input's size that are alive after the forward pass, and at the peak of both passes.
    "softmax": (npx.softmax, 1, 2),
    "gelu": (npx.gelu, 1, 2),
    "layer_norm": (lambda x: npx.layer_norm(x, x[0].detach(), x[1].detach()), 1, 2),
    "rms_norm": (lambda x: npx.rms_norm(x, WIDTH), 1, 2),
    "batch_norm": (lambda x: npx.batch_norm(x, *np.ones((4, WIDTH), "float32")), 1, 2),
    "dropout": (npx.dropout, 1.25, 2.25),
    "cross_entropy": (lambda x: npx.cross_entropy(x, np.arange(ROWS), label_smoothing=0.1), 0, 1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_memory(name):
    layer, kept, most = LAYERS[name]
    x = np.array(normal(ROWS, WIDTH), "float32")

    def both_passes():
        with autograd.record():
            y = layer(x)
        y.wait_to_read()
        held = tracemalloc.get_traced_memory()[0]
        autograd.grad(y, x, x if y.ndim else None)[0].wait_to_read()
        return held / x.nbytes, tracemalloc.get_traced_memory()[1] / x.nbytes

    x.attach_grad()
    with tuned(fuse="always"):
        both_passes()
        tracemalloc.start()
        held, peak = both_passes()
        tracemalloc.stop()
    assert held < kept + 0.2
    assert peak < most + 0.3


def in_training(operator, *args, **options):
    with autograd.train_mode():
        return operator(*args, **options)


X, V = numpy.ones((2, 3)), numpy.ones(3)
ERRORS = [
    (lambda: npx.activation(X, "swish"), ValueError, "activation: act_type is 'swish'; expected 'relu', "),
    (lambda: npx.gelu([[1], [1, 2]]), ValueError, "gelu: input is not an array"),
    (lambda: npx.erf(["a"]), TypeError, "erf: data has dtype"),
    (lambda: npx.leaky_relu(X, 0.1), ValueError, "leaky_relu: gamma .* slope="),
    (lambda: npx.leaky_relu(X, act_type="prelu"), TypeError, "leaky_relu: gamma is None"),
    (lambda: npx.leaky_relu(X, [1, 2], "prelu"), ValueError, r"leaky_relu: gamma .* expected \(3,\)"),
    (lambda: npx.add_n(X, V), ValueError, r"add_n: args\[1\]"),
    (lambda: npx.cast(X, "float33"), TypeError, "cast: dtype"),
    (lambda: npx.masked_softmax(X, X), TypeError, "masked_softmax: mask .* bool"),
    (lambda: npx.masked_softmax(X, V > 0), ValueError, "masked_softmax: mask .* 2 axes"),
    (lambda: npx.softmax(X, temperature=0), ValueError, "softmax: temperature"),
    (lambda: npx.logsumexp(X, (1, -1)), ValueError, "logsumexp: axis .* twice"),
    (lambda: npx.cross_entropy(X, [0, 3]), IndexError, "cross_entropy: target holds 3; expected values from 0 to 2"),
    (lambda: npx.cross_entropy(X, [0, 1, 2]), ValueError, r"cross_entropy: target .* expected \(2,\)"),
    (lambda: npx.cross_entropy(X, [0, 1], reduction="avg"), ValueError, "cross_entropy: reduction"),
    (lambda: npx.ctc_loss(X[None], [[3], [1]]), IndexError, "ctc_loss: label holds 3"),
    (lambda: npx.ctc_loss(X[None], [[1], [1]], [1, 1]), ValueError, "ctc_loss: data_lengths and use_data_lengths"),
    (lambda: npx.ctc_loss(X[None], [[1], [1]], [1, 2], None, True), ValueError, "ctc_loss: data_lengths holds 2"),
    (lambda: npx.fully_connected(X, X.T), ValueError, r"fully_connected: weight .* \(num_hidden, 3\)"),
    (lambda: npx.fully_connected(X, X, num_hidden=3), ValueError, "fully_connected: num_hidden is 3; expected 2"),
    (lambda: npx.fully_connected(X, X, [1, 1], no_bias=True), ValueError, "fully_connected: no_bias"),
    (lambda: npx.fully_connected(X, X, flaten=True), TypeError, "flaten"),
    (lambda: npx.batch_dot(X, X), ValueError, r"batch_dot: b .* \(3, columns\)"),
    (lambda: npx.embedding([-1], X), IndexError, "embedding: data holds -1"),
    (lambda: npx.embedding([NAN], X), IndexError, "embedding: data holds nan"),
    (lambda: npx.embedding([0], X, sparse_grad=True), ValueError, "embedding: sparse_grad"),
    (lambda: npx.dropout(X, "half"), TypeError, "dropout: p is 'half'"),
    (lambda: npx.layer_norm(X, V, V, 0), ValueError, r"layer_norm: gamma .* \(2,\)"),
    (lambda: npx.rms_norm(X, 2), ValueError, "rms_norm: normalized_shape"),
    (lambda: npx.group_norm(X, V, V, 2), ValueError, "group_norm: num_groups"),
    (lambda: npx.norm(X, 3), ValueError, "norm: ord is 3; expected 1 or 2"),
    (lambda: in_training(npx.batch_norm, X, V, V, [0.0] * 3, V), TypeError, "batch_norm: running_mean is a list"),
    (lambda: in_training(npx.sync_batch_norm, X, V, V, V, V, ndev=2), ValueError, "sync_batch_norm: ndev"),
    (lambda: npx.interleaved_matmul_selfatt_qk(X[None], 2), ValueError, "selfatt_qk: queries_keys_values"),
    (lambda: npx.sldwin_atten_score(X[None, None], X[None, None], [1, 0], 1, True), ValueError, "score: dilation"),
]


@pytest.mark.parametrize(("call", "error", "message"), ERRORS, ids=[message[:30] for *_, message in ERRORS])
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
