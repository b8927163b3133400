"""Run and streams: deliver an output, a mended one, or the fallback."""
