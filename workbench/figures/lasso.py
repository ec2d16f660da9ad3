"""Which points an outline holds."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt


def inside(
    x: npt.ArrayLike, y: npt.ArrayLike, outline_x: Sequence[float], outline_y: Sequence[float]
) -> npt.NDArray[np.bool_]:
    """The even-odd rule, as in Plotly. Two corners stand for a box."""
    xs, ys = np.asarray(x), np.asarray(y)
    corners = list(zip(outline_x, outline_y, strict=True))
    if len(corners) == 2:
        (left, low), (right, high) = corners
        corners = [(left, low), (right, low), (right, high), (left, high)]
    held = np.zeros(len(xs), bool)
    for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], *corners[:1]], strict=True):
        if y0 != y1:
            held ^= ((y0 > ys) != (y1 > ys)) & (xs < x0 + (ys - y0) * (x1 - x0) / (y1 - y0))
    return held
