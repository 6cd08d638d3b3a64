"""Help with testing programs that use npx."""

from npx.testing._gradients import check_grad

__all__ = ["check_grad"]
