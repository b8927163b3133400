"""Models: their download, their ONNX graphs, and the Host service that runs them."""
