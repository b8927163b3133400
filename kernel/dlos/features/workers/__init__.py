"""On a large machine, checks run in further processes, since one Python process can keep only about four cores busy."""
