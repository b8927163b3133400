"""Average adapters into one. The mean of two runs, a little shrunk, holds up better on new documents than either."""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

SHRINK = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapters", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    adapters = [load_file(path) for path in options.adapters]
    share = np.float16(SHRINK / len(adapters))
    # Side by side, the factors multiply out to the sum of their products.
    blended = {
        name: np.hstack([adapter[name] * share for adapter in adapters])
        if name.endswith(".up")
        else np.vstack([adapter[name] for adapter in adapters])
        for name in adapters[0]
    }
    save_file(blended, options.out)


if __name__ == "__main__":
    main()
