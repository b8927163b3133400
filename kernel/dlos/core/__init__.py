"""Scores, decisions and rule sets, on plain values: no I/O, gRPC, SQL or ONNX."""
