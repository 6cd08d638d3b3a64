"""Image conversion and augmentation. Images are `(H, W, C)` or `(N, H, W, C)`, except for `normalize`.

Results are new arrays in the dtype of the input; integers are rounded and saturate. A random operator draws once for
the whole batch, from the global `np.random` stream.
"""

from npx._core import naming as _naming
from npx._neural._image_colour import (
    adjust_lighting,
    normalize,
    random_brightness,
    random_color_jitter,
    random_contrast,
    random_hue,
    random_lighting,
    random_saturation,
    to_tensor,
)
from npx._neural._image_geometry import (
    crop,
    flip_left_right,
    flip_top_bottom,
    random_crop,
    random_flip_left_right,
    random_flip_top_bottom,
    random_resized_crop,
    resize,
)

__all__ = [
    "adjust_lighting",
    "crop",
    "flip_left_right",
    "flip_top_bottom",
    "normalize",
    "random_brightness",
    "random_color_jitter",
    "random_contrast",
    "random_crop",
    "random_flip_left_right",
    "random_flip_top_bottom",
    "random_hue",
    "random_lighting",
    "random_resized_crop",
    "random_saturation",
    "resize",
    "to_tensor",
]
_naming.publish(__name__)
