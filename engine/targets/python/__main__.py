"""The entry point of the Python side.

conform-diff passes a scratch folder as the argument, and a socket as file descriptor 3.
"""

import sys
from pathlib import Path

from conform_worker.guard import main

main(Path(sys.argv[1]))
