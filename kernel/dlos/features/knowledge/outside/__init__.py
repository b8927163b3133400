"""Sources that are asked over HTTP. A claim sent to one leaves the kernel."""
