"""What may be assumed of this interpreter. Each shortcut that rests on it has a plain path beside it."""

from __future__ import annotations

import sys

COUNTS_REFERENCES = sys.implementation.name == "cpython" and "free-threading" not in sys.version
"""Whether a count says how many objects hold a value. Without a GIL it can change while it is read."""

IS_KNOWN = COUNTS_REFERENCES and sys.version_info < (3, 14)
"""Whether its object layouts are known, and an operand's count too: from 3.14 the stack may borrow a reference."""
