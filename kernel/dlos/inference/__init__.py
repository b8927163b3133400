"""Models: their download, their ONNX graphs, and the Host service that runs them."""

import os

# Both libraries read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
