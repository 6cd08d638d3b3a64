import tracemalloc

import numpy
import pytest

import npx
from npx import autograd, np
from npx._neural import _attention
from tests.neural.pytorch_reference import F, assert_layer_matches, assert_second_derivatives, normal, torch
from tests.support import assert_same

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

attention = npx.scaled_dot_product_attention
Q, K, V = normal(2, 4, 5, 3), normal(2, 4, 6, 3), normal(2, 4, 6, 2)
SEEN = normal(2, 1, 5, 6) > 0
SEEN[0, 0, 2] = False
CASES = {
    "plain": ([Q, K, V], {}),
    "one head": ([Q[0, 0], K[0, 0], V[0, 0]], {"scale": 2.0}),
    "one key": ([Q, K[:, :, :1], V[:, :, :1]], {"is_causal": True}),
    "causal": ([Q, K, V], {"is_causal": True}),
    "causal, with few keys": ([Q, K[:, :, :3], V[:, :, :3]], {"is_causal": True}),
    "boolean mask": ([Q, K, V], {"attn_mask": SEEN}),
    "learned mask": ([Q, K, V, normal(4, 1, 6)], {}),
    "broadcast": ([Q[:1], K[0], V[:, :1]], {}),
    "grouped": ([Q, K[:, :2], V[:, :2], normal(4, 5, 6)], {"enable_gqa": True}),
    "grouped unevenly": ([Q, K[:, :2], V[:, :1]], {"enable_gqa": True, "attn_mask": SEEN}),
    "one group": ([Q, K[:, :1], V[:, :1]], {"enable_gqa": True, "is_causal": True}),
}


@pytest.fixture(params=[(1 << 20, 128), (40, 2)], ids=["whole", "blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(_attention, "_CPU_BLOCK", request.param)
    monkeypatch.setattr(_attention, "_GPU_BLOCK", request.param)


def case(name):
    arrays, options = CASES[name]

    def converted(convert):
        return {key: convert(value) if key == "attn_mask" else value for key, value in options.items()}

    return (
        lambda *operands: attention(*operands, **converted(np.array)),
        lambda *operands: F.scaled_dot_product_attention(*operands, **converted(torch.tensor)),
        arrays,
    )


@pytest.mark.parametrize("name", CASES)
def test_against_pytorch(device, blocks, name):
    assert_layer_matches(*case(name))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_narrow_types(device, dtype):
    assert_layer_matches(*case("causal"), dtype)


def test_in_kernels(kernels):
    assert_layer_matches(*case("causal"), "float32")


@pytest.mark.parametrize("name", ["causal", "boolean mask", "grouped"])
def test_second_derivatives(name):
    assert_second_derivatives(case(name)[0], CASES[name][0])


def test_backward_draws_the_same_dropout(blocks):
    def dropped(*operands):
        np.random.seed(3)
        return attention(*operands, dropout_p=0.4, is_causal=True)

    assert_second_derivatives(dropped, [Q[0, :2], K[0, :2], V[0, :2]])


def test_dropout_drops_weights_in_training_only(device, blocks):
    operands = np.array(Q), np.array(K), np.eye(6)
    weights = attention(*operands).asnumpy()
    assert_same(attention(*operands, dropout_p=0.25), weights)
    np.random.seed(0)
    with autograd.train_mode():
        dropped = attention(*operands, dropout_p=0.25).asnumpy()
    assert_same(dropped, numpy.where(dropped == 0, 0, weights / 0.75), 1e-14)
    assert 0.15 < numpy.mean(dropped == 0) < 0.35
    assert len({(head == 0).tobytes() for head in dropped.reshape(8, -1)}) == 8


def test_nothing_to_attend_to(device):
    assert_same(attention(np.ones((2, 3)), np.ones((0, 3)), np.ones((0, 4))), numpy.zeros((2, 4)))
    assert attention(np.ones((0, 2, 3)), np.ones((5, 3)), np.ones((5, 4))).shape == (0, 2, 4)


def test_causal_blocks_skip_what_is_masked():
    plan = _attention._Plan((2, 2048, 2048), 1.0, True, 0.0, 0)
    parts = [(*block.batch, block.rows, block.columns) for block in _attention._blocks(plan, True)]
    assert sum(numpy.prod([part.stop - part.start for part in each]) for each in parts) < 0.55 * 2 * 2048**2


def test_the_scores_are_never_held():
    x = np.array(normal(4096, 8), "float32")
    gradient = npx.grad(lambda x: attention(x, x, x).sum())
    gradient(x)
    tracemalloc.start()
    gradient(x).wait_to_read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4096**2 * 4 / 3


@pytest.mark.parametrize(
    ("operands", "options", "error", "message"),
    [
        ((Q[0, 0, 0], K, V), {}, ValueError, "query .* at least 2 axes"),
        ((Q, V, V), {}, ValueError, "key .* as wide as query"),
        ((Q, K, Q), {}, ValueError, "value .* as long as key"),
        ((Q, K[:, :2], V[:, :2]), {}, ValueError, "key .* enable_gqa"),
        ((Q, K[:, :3], V[:, :3]), {"enable_gqa": True}, ValueError, "key has 3 heads"),
        ((Q, K, V, SEEN.astype(int)), {}, TypeError, "attn_mask has dtype"),
        ((Q, K, V, SEEN.mT), {}, ValueError, r"attn_mask .* \(2, 4, 5, 6\)"),
        ((Q, K, V), {"dropout_p": 2}, ValueError, "dropout_p"),
    ],
)
def test_errors(operands, options, error, message):
    with pytest.raises(error, match=f"scaled_dot_product_attention: {message}"):
        attention(*operands, **options)
