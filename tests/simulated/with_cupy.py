"""Run Python so that the real CuPy computes with no GPU. The arguments are Python's own.

python tests/simulated/with_cupy.py -m ctp conformance cupy
"""

import os
import sys

from cupy_on_host import build

if __name__ == "__main__":
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], os.environ | build.environment())
