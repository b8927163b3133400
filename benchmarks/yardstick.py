"""The yardstick for speed: a base-size NLI model in fp32, run once on (all evidence, output), cut to 512 tokens.

DLOS builds this graph itself, which is faster than the model's stock export, so the yardstick is a strict one.
"""

import time

import numpy as np
from tokenizers import Tokenizer, Truncation

from dlos.inference.catalog import ACCURATE, PINNED
from dlos.inference.encoder import open_session
from dlos.inference.export import build_graph, download
from dlos_sdk import ValidateRequest


class Yardstick:
    def __init__(self, threads: int) -> None:
        config, tokenizer_file, weights = download(PINNED[ACCURATE], offline=False)
        self._session = open_session(
            build_graph(PINNED[ACCURATE], config, weights, int8=False).SerializeToString(), threads
        )
        tokenizer = Tokenizer.from_file(str(tokenizer_file))
        tokenizer.truncation = Truncation(max_length=512)
        self._tokenizer = tokenizer.compile()

    def seconds(self, request: ValidateRequest) -> float:
        began = time.perf_counter()
        ids = self._tokenizer.encode((" ".join(evidence.text for evidence in request.evidence), request.output)).ids
        self._session.run(None, {"input_ids": np.array([ids])})
        return time.perf_counter() - began
