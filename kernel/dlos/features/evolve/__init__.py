"""The outer loop: from feedback to proposals, their gate, and the versions that come of them."""
