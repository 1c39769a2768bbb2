import sys
from pathlib import Path

# The examples are not installed. At the end of the path, they cannot hide an installed tastesim.
sys.path.append(str(Path(__file__).parents[2]))
