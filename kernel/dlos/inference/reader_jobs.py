"""The reader's other jobs. Each adds thin layers to its upper ones, so that all share one copy of the large weights."""

from pathlib import Path

RANK, FIRST_LAYER = 32, 4
JOBS = {path.stem: path for path in sorted(Path(__file__).with_name("jobs").glob("*.safetensors"))}
"""By name, in the order that the graph has them."""
