"""Help with testing programs that use npx."""

from npx._core import naming as _naming
from npx.testing._gradients import check_grad

__all__ = ["check_grad"]
_naming.publish(__name__)
