"""Names for the array types that the packages share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
# Structured arrays and their rows. Compiled code reads fields as attributes, which mypy cannot see.
Records: TypeAlias = Any
Record: TypeAlias = Any
