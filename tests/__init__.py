import sys
from pathlib import Path

# The tests use the pip package's sources, without installing it.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "client" / "python"))
