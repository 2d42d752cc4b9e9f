"""Turns onnxruntime's outputs into the JSON that `onnxtui predict` writes."""

from __future__ import annotations

import json
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.ndim:
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return json.dumps(value) if isinstance(value, float) and not np.isfinite(value) else value
