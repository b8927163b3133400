"""The generated code of `proto/dlos/v1`. Rebuild it with `scripts/generate.py`."""
