"""Short, stable names for content."""

import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    """A digest of JSON-like parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]
