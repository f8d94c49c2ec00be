"""Names for the array types that stages pass to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Ids = NDArray[np.int32]
Bools = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Symbols = NDArray[np.int8]

MISSING = -1
"""The symbol of a missed sample."""
