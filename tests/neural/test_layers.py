"""Every differentiable layer against PyTorch or a plain loop, and against finite differences."""

import numpy
import pytest
from scipy import special

import npx
from npx import autograd, np
from tests.neural.pytorch_reference import F, assert_layer_matches, assert_second_derivatives, normal, torch

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X, IMAGES, LOGITS = 2 * normal(3, 4), normal(3, 4, 2, 3) + 5, 3 * normal(5, 4)
GAMMA, BETA, WEIGHT = normal(4), normal(4, seed=1), [0.5, 2.0, 1.0, 0.25]
CLASSES, PROBABILITIES = [3, 0, -100, 1, 3], special.softmax(normal(5, 4, seed=1), 1)
MASK, INDICES = (normal(3, 4, seed=2) > 0).tolist(), [[2, 0, 2], [2, 1, 0]]
LABELS, STEPS = [[1, 1, 2], [3, 0, 0], [0, 0, 0]], [6, 4, 3]
DILATION = [1, 1, 2]


def double(values):
    return torch.tensor(values, dtype=torch.float64)


def batch_norm(x, gamma, beta, **options):
    running = [np.full(4, value, x.dtype, device=x.device) for value in (0.5, 2)]
    return npx.batch_norm(x, gamma, beta, *running, fix_gamma=False, **options)


def their_ctc(x):
    lengths = torch.tensor(STEPS), torch.tensor([3, 1, 0])
    return F.ctc_loss(x.log_softmax(-1), torch.tensor(LABELS), *lengths, reduction="none")


def windows(x):
    """`(N, T, heads, d)` as `(N, T, heads, slots, d)`, for w = 2."""
    padded = F.pad(x, (0, 0, 0, 0, 4, 4))
    heads = [[padded[:, 4 + j * d :, h][:, : x.shape[1]] for j in range(-2, 3)] for h, d in enumerate(DILATION)]
    return torch.stack([torch.stack(slots, 2) for slots in heads], 2)


def entropy_case(target, weight=None, x=LOGITS, **options):
    return (
        lambda x: npx.cross_entropy(x, target, weight, **options),
        lambda x: F.cross_entropy(x, torch.tensor(target), weight and double(weight), **options),
        [x],
    )


def activation_case(name, theirs):
    return lambda x: npx.activation(x, name), theirs, [X]


def leaky_case(name, theirs):
    return lambda x: npx.leaky_relu(x, act_type=name), theirs, [X]


CASES = {
    "gelu": (npx.gelu, F.gelu, [X]),
    "gelu_tanh": (lambda x: npx.gelu(x, "tanh"), lambda x: F.gelu(x, approximate="tanh"), [X]),
    "silu": (npx.silu, F.silu, [X]),
    "silu in place": (lambda x: npx.silu(x + 0, inplace=True), F.silu, [X]),
    "softsign": (npx.softsign, F.softsign, [X]),
    "log_sigmoid": activation_case("log_sigmoid", F.logsigmoid),
    "mish": activation_case("mish", F.mish),
    "softrelu": activation_case("softrelu", F.softplus),
    "leaky": leaky_case("leaky", lambda x: F.leaky_relu(x, 0.25)),
    "elu": leaky_case("elu", lambda x: F.elu(x, 0.25)),
    "selu": leaky_case("selu", F.selu),
    "prelu": (lambda x, g: npx.leaky_relu(x, g, "prelu"), F.prelu, [IMAGES - 5, GAMMA]),
    "one prelu": (lambda x, g: npx.leaky_relu(x, g, "prelu"), F.prelu, [X, [0.3]]),
    "erf": (npx.erf, torch.erf, [X]),
    "erfinv": (npx.erfinv, torch.erfinv, [numpy.tanh(X) * 0.9]),
    "gamma": (npx.gamma, lambda x: x.lgamma().exp(), [abs(X) + 0.5]),
    "gammaln": (npx.gammaln, torch.lgamma, [[-1.5, 0.3, 4.0]]),
    "smooth_l1": (
        lambda x: npx.smooth_l1(x, 0.5),
        lambda x: F.smooth_l1_loss(x, 0 * x, reduction="none", beta=4),
        [2 * X],
    ),
    "add_n": (npx.add_n, lambda a, b, c: a + b + c, [X, X * X, -X]),
    "masked_softmax": (
        lambda x: npx.masked_softmax(x, MASK, 0, 2.0),
        lambda x: (x / 2).masked_fill(~torch.tensor(MASK), -1e9).softmax(0) * torch.tensor(MASK),
        [X],
    ),
    "learned temperature": (lambda x, t: npx.softmax(x, temperature=t), lambda x, t: (x / t).softmax(-1), [X, [1.5]]),
    "logsumexp": (lambda x: npx.logsumexp(x, (0, 2)), lambda x: x.logsumexp((0, 2)), [IMAGES]),
    "logsumexp of all": (npx.logsumexp, lambda x: x.logsumexp((0, 1)), [X]),
    "logsumexp kept": (lambda x: npx.logsumexp(x, 1, True), lambda x: x.logsumexp(1, True), [X]),
    "cross_entropy": entropy_case(CLASSES),
    "cross_entropy of far logits": entropy_case(CLASSES, x=LOGITS + 1000, reduction="sum"),
    "cross_entropy of one": entropy_case(2, x=LOGITS[0], reduction="none"),
    "cross_entropy smoothed": entropy_case(CLASSES, WEIGHT, label_smoothing=0.2),
    "cross_entropy of pixels": entropy_case(
        IMAGES.argmin(1).tolist(), x=IMAGES, ignore_index=1, reduction="none", label_smoothing=0.1
    ),
    "cross_entropy of probabilities": (
        lambda x, p: npx.cross_entropy(x, p, WEIGHT, label_smoothing=0.1),
        lambda x, p: F.cross_entropy(x, p, double(WEIGHT), label_smoothing=0.1),
        [LOGITS, PROBABILITIES],
    ),
    "ctc_loss": (lambda x: npx.ctc_loss(x, LABELS, STEPS, use_data_lengths=True), their_ctc, [normal(6, 3, 4)]),
    "fully_connected": (
        npx.fully_connected,
        lambda x, w, b: F.linear(x.flatten(1), w, b),
        [IMAGES, normal(4, 24), BETA],
    ),
    "fully_connected on rows": (
        lambda x, w: npx.fully_connected(x, w, flatten=False),
        F.linear,
        [IMAGES, normal(5, 3)],
    ),
    "fully_connected on one": (lambda x, w: npx.fully_connected(x, w, flatten=False), F.linear, [GAMMA, X]),
    "batch_dot": (
        lambda a, b: npx.batch_dot(a, b, True, True),
        lambda a, b: a.mT @ b.mT,
        [normal(2, 3, 4), normal(2, 5, 3)],
    ),
    "embedding": (lambda w: npx.embedding(INDICES, w), lambda w: w[torch.tensor(INDICES)], [X]),
    "embedding in a view": (lambda w: npx.embedding(INDICES, w.T), lambda w: w.T[torch.tensor(INDICES)], [X]),
    "embedding of one": (lambda w: npx.embedding(1.5, w), lambda w: w[1], [X]),
    "layer_norm": (npx.layer_norm, lambda x, g, b: F.layer_norm(x, (4,), g, b), [normal(2, 3, 4) + 5, GAMMA, BETA]),
    "layer_norm of one": (npx.layer_norm, lambda x, g, b: F.layer_norm(x, (4,), g, b), [X[0], GAMMA, BETA]),
    "layer_norm inside": (
        lambda x, g, b: npx.layer_norm(x, g, b, 1),
        lambda x, g, b: F.layer_norm(x.movedim(1, -1), (4,), g, b).movedim(-1, 1),
        [IMAGES, GAMMA, BETA],
    ),
    "layer_norm statistics": (
        lambda x: np.stack(npx.layer_norm(x, [1] * 4, [0] * 4, None, None, True)[1:]),
        lambda x: torch.stack([x.mean(1, True), (x.var(1, False, True) + 1e-5).sqrt()]),
        [X],
    ),
    "rms_norm": (
        lambda x, w: npx.rms_norm(x, (2, 3), w, 0.1),
        lambda x, w: F.rms_norm(x, (2, 3), w, 0.1),
        [IMAGES, normal(2, 3)],
    ),
    "rms_norm unweighted": (lambda x: npx.rms_norm(x, 4), lambda x: F.rms_norm(x, (4,)), [X]),
    "batch_norm": (
        batch_norm,
        lambda x, g, b: F.batch_norm(x, None, None, g, b, True, eps=1e-3),
        [IMAGES, GAMMA, BETA],
    ),
    "batch_norm frozen": (
        lambda *operands: batch_norm(*operands, use_global_stats=True),
        lambda x, g, b: F.batch_norm(x, double([0.5] * 4), double([2] * 4), g, b, eps=1e-3),
        [IMAGES, GAMMA, BETA],
    ),
    "batch_norm statistics": (
        lambda x: np.stack(batch_norm(x, [1] * 4, [0] * 4, output_mean_var=True, axis=-1)[1:]),
        lambda x: torch.stack([x.mean(0), (x.var(0, False) + 1e-3).rsqrt()]),
        [X],
    ),
    "group_norm": (
        lambda *xs: npx.group_norm(*xs, 2),
        lambda x, g, b: F.group_norm(x, 2, g, b, 1e-3),
        [IMAGES, GAMMA, BETA],
    ),
    "group_norm of rows": (npx.group_norm, lambda x, g, b: F.group_norm(x, 1, g, b, 1e-3), [X, GAMMA, BETA]),
    "group_norm statistics": (
        lambda x: np.stack(npx.group_norm(x, [1] * 4, [0] * 4, 2, output_mean_var=True)[1:]),
        lambda x: torch.stack([x.reshape(3, 2, -1).mean(2), (x.reshape(3, 2, -1).var(2, False) + 1e-3).sqrt()]),
        [IMAGES],
    ),
    "instance_norm": (
        npx.instance_norm,
        lambda x, g, b: F.instance_norm(x, None, None, g, b, eps=1e-3),
        [IMAGES, GAMMA, BETA],
    ),
    "norm": (npx.norm, lambda x: x.norm().reshape(1), [X]),
    "1-norm": (lambda x: npx.norm(x, 1, (0, 2), keepdims=True), lambda x: x.abs().sum((0, 2), True), [IMAGES - 5]),
    "selfatt": (
        lambda x: npx.interleaved_matmul_selfatt_valatt(x, npx.softmax(npx.interleaved_matmul_selfatt_qk(x, 2)), 2),
        lambda x: (
            F.scaled_dot_product_attention(*x.reshape(3, 2, 2, 3, 2).permute(3, 1, 2, 0, 4))
            .permute(2, 0, 1, 3)
            .flatten(2)
        ),
        [normal(3, 2, 12)],
    ),
    "encdec": (
        lambda q, x: npx.interleaved_matmul_encdec_valatt(x, npx.softmax(npx.interleaved_matmul_encdec_qk(q, x, 1)), 1),
        lambda q, x: F.scaled_dot_product_attention(q.movedim(0, 1), *x.movedim(0, 1).chunk(2, -1)).movedim(0, 1),
        [normal(4, 2, 3), normal(3, 2, 6)],
    ),
    "sldwin_atten_score": (
        lambda q, k: npx.sldwin_atten_score(q, k, DILATION, 2, True),
        lambda q, k: (q[..., None, :] * windows(k)).sum(-1),
        [normal(2, 4, 3, 2), normal(2, 4, 3, 2, seed=1)],
    ),
    "sldwin_atten_context": (
        lambda s, v: npx.sldwin_atten_context(s, v, DILATION, 2, False),
        lambda s, v: (s[..., None] * windows(v)[..., :3, :]).sum(-2),
        [normal(2, 4, 3, 3), normal(2, 4, 3, 2)],
    ),
}
HOT = ["gelu", "gelu_tanh", "silu", "softrelu", "cross_entropy", "embedding", "layer_norm", "batch_norm"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(device, name, dtype):
    assert_layer_matches(*CASES[name], dtype)


@pytest.mark.parametrize("name", HOT)
def test_in_kernels(kernels, name):
    assert_layer_matches(*CASES[name], "float32")


def test_half_precision_in_kernels(kernels):
    assert_layer_matches(*CASES["gelu"], "float16")


@pytest.mark.parametrize("name", CASES)
def test_second_derivatives(name):
    assert_second_derivatives(CASES[name][0], CASES[name][2])


@pytest.mark.parametrize("name", ["gelu", "cross_entropy", "embedding", "layer_norm"])
def test_second_derivatives_on_the_device(device, name):
    assert_second_derivatives(CASES[name][0], CASES[name][2])


def test_the_operands_choose_the_device(device):
    def attention(x):
        return npx.scaled_dot_product_attention(x, x, x, [True, False, True], 0.1, is_causal=True)

    for ours, _, arrays in [*CASES.values(), (attention, None, [X]), (npx.dropout, None, [X])]:
        operands = [np.array(x) for x in arrays]
        with npx.cpu(), autograd.train_mode():
            value, pullback = npx.vjp(ours, *operands)
            assert {x.device for x in (value, *pullback(value))} == {device}
