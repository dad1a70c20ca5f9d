"""Started by conform-diff, with its scratch folder as the argument and a socket on descriptor 3."""

import sys
from pathlib import Path

from conform_worker.guard import main

main(Path(sys.argv[1]))
