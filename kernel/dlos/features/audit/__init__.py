"""The log for an auditor: search, replay, the trail, erasure and retention."""
