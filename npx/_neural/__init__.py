"""The operators that `npx` adds to NumPy. They are imported when one is first named."""

from npx._neural._activations import activation, gelu, leaky_relu, relu, sigmoid, silu, softsign
from npx._neural._attention import scaled_dot_product_attention
from npx._neural._boxes import bipartite_matching, box_decode, box_encode, box_iou, box_nms
from npx._neural._channel_norms import batch_norm, group_norm, instance_norm, sync_batch_norm
from npx._neural._control_flow import cond, foreach, while_loop
from npx._neural._convolution import convolution, deconvolution
from npx._neural._correlation import correlation
from npx._neural._cross_entropy import cross_entropy
from npx._neural._ctc import ctc_loss
from npx._neural._dense import batch_dot, embedding, fully_connected
from npx._neural._densities import (
    random_pdf_dirichlet,
    random_pdf_exponential,
    random_pdf_gamma,
    random_pdf_generalized_negative_binomial,
    random_pdf_negative_binomial,
    random_pdf_normal,
    random_pdf_poisson,
    random_pdf_uniform,
)
from npx._neural._dropout import dropout
from npx._neural._elementwise import (
    add_n,
    broadcast_greater,
    cast,
    constraint_check,
    digamma,
    erf,
    erfinv,
    gamma,
    gammaln,
    round_ste,
    sign_ste,
    smooth_l1,
    stop_gradient,
)
from npx._neural._formulas import (
    div_sqrt_dim,
    gradientmultiplier,
    hard_sigmoid,
    l2_normalization,
    lrn,
    moments,
    quadratic,
    softmax_cross_entropy,
    softmin,
)
from npx._neural._hawkes import hawkesll
from npx._neural._indexing import (
    count_sketch,
    gather_nd,
    index_add,
    index_array,
    index_copy,
    index_update,
    nonzero,
    one_hot,
    pick,
    scatter_nd,
)
from npx._neural._interleaved_attention import (
    interleaved_matmul_encdec_qk,
    interleaved_matmul_encdec_valatt,
    interleaved_matmul_selfatt_qk,
    interleaved_matmul_selfatt_valatt,
)
from npx._neural._multibox import multibox_detection, multibox_prior, multibox_target
from npx._neural._pooling import adaptive_avg_pooling2d, pooling
from npx._neural._proposals import multi_proposal, proposal
from npx._neural._ranking import topk
from npx._neural._recurrent import rnn
from npx._neural._regions import deformable_psroi_pooling, psroi_pooling, roi_align, roi_pooling
from npx._neural._reshaping import (
    arange_like,
    batch_flatten,
    broadcast_like,
    depth_to_space,
    khatri_rao,
    pad,
    reshape,
    reshape_like,
    shape_array,
    slice,
    slice_channel,
    slice_like,
    space_to_depth,
)
from npx._neural._resizing import bilinear_resize2d, up_sampling
from npx._neural._row_norms import layer_norm, norm, rms_norm
from npx._neural._sampling import (
    bilinear_sampler,
    deformable_convolution,
    grid_generator,
    modulated_deformable_convolution,
    spatial_transformer,
)
from npx._neural._sequences import sequence_last, sequence_mask, sequence_reverse
from npx._neural._softmax import log_softmax, logsumexp, masked_log_softmax, masked_softmax, softmax
from npx._neural._switches import is_np_array, is_np_default_dtype, is_np_shape, reset_np, set_np, set_np_default_dtype
from npx._neural._window_attention import sldwin_atten_context, sldwin_atten_mask_like, sldwin_atten_score

__all__ = [
    "activation", "adaptive_avg_pooling2d", "add_n", "arange_like", "batch_dot", "batch_flatten", "batch_norm",
    "bilinear_resize2d", "bilinear_sampler", "bipartite_matching", "box_decode", "box_encode", "box_iou", "box_nms",
    "broadcast_greater", "broadcast_like", "cast", "cond", "constraint_check", "convolution", "correlation",
    "count_sketch", "cross_entropy", "ctc_loss", "deconvolution", "deformable_convolution",
    "deformable_psroi_pooling", "depth_to_space", "digamma", "div_sqrt_dim", "dropout", "embedding", "erf", "erfinv",
    "foreach", "fully_connected", "gamma", "gammaln", "gather_nd", "gelu", "gradientmultiplier", "grid_generator",
    "group_norm", "hard_sigmoid", "hawkesll", "index_add", "index_array", "index_copy", "index_update",
    "instance_norm", "interleaved_matmul_encdec_qk", "interleaved_matmul_encdec_valatt",
    "interleaved_matmul_selfatt_qk", "interleaved_matmul_selfatt_valatt", "is_np_array", "is_np_default_dtype",
    "is_np_shape", "khatri_rao", "l2_normalization", "layer_norm", "leaky_relu", "log_softmax", "logsumexp", "lrn",
    "masked_log_softmax", "masked_softmax", "modulated_deformable_convolution", "moments", "multi_proposal",
    "multibox_detection", "multibox_prior", "multibox_target", "nonzero", "norm", "one_hot", "pad", "pick", "pooling",
    "proposal", "psroi_pooling", "quadratic", "random_pdf_dirichlet", "random_pdf_exponential", "random_pdf_gamma",
    "random_pdf_generalized_negative_binomial", "random_pdf_negative_binomial", "random_pdf_normal",
    "random_pdf_poisson", "random_pdf_uniform", "relu", "reset_np", "reshape", "reshape_like", "rms_norm", "rnn",
    "roi_align", "roi_pooling", "round_ste", "scaled_dot_product_attention", "scatter_nd", "sequence_last",
    "sequence_mask", "sequence_reverse", "set_np", "set_np_default_dtype", "shape_array", "sigmoid", "sign_ste",
    "silu", "sldwin_atten_context", "sldwin_atten_mask_like", "sldwin_atten_score", "slice", "slice_channel",
    "slice_like", "smooth_l1", "softmax", "softmax_cross_entropy", "softmin", "softsign", "space_to_depth",
    "spatial_transformer", "stop_gradient", "sync_batch_norm", "topk", "up_sampling", "while_loop",
]  # fmt: skip
