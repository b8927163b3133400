"""Records what the reader computes in PyTorch, for the test of its ONNX graph. Run it whenever its weights change."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from dlos.inference.reader_jobs import JOBS
from training.jobs.network import JobNetwork
from training.reader.lessons import load_tokenizer
from training.reader.network import Network, Pack

BLOCKS = [
    ["Ferries.", "The crossing takes 40 minutes, and bicycles travel free."],
    ["Dogs must stay on deck. " * 30, "The café takes cards only."],
]
QUESTION = "User: How long is it?"
ANSWER = "Happy to help! It takes two hours, and you can pay by card. Stay seated in rough weather."
WORDS = ANSWER.split()

config, tokenizer_file, weights = download(PINNED[READER], offline=False)
network = Network(json.loads(config.read_bytes()), load_file(weights), torch.float32)
for name, weight in load_file(PINNED[READER].adapter).items():
    network.tuned[name].data.copy_(weight)
tokenizer = load_tokenizer(tokenizer_file)
(exchange,) = tokenizer.exchanges(QUESTION, WORDS)
(read,) = network.read([Pack([block.ids for block in tokenizer.evidence(BLOCKS)], [exchange.ids])])
owners = torch.tensor(exchange.owners)
labels = [read.logits[owners == number, :5].mean(0).softmax(0).tolist() for number in range(len(WORDS))]
recorded = {"window": [BLOCKS, QUESTION, WORDS], "labels": [[round(share, 4) for share in word] for word in labels]}
at_job = JobNetwork(
    json.loads(config.read_bytes()), load_file(weights), load_file(PINNED[READER].adapter), torch.float32
)
recorded["scores"] = {}
for job, path in JOBS.items():
    at_job.tuned = {name: weight.float() for name, weight in load_file(path).items()}
    scores = at_job.scores([tokenizer.evidence(BLOCKS[:1])[0].ids], [exchange.ids])[0, : len(owners)]
    recorded["scores"][job] = [round(scores[owners == number].mean().item(), 4) for number in range(len(WORDS))]
Path(__file__).with_name("reader.json").write_text(json.dumps(recorded, ensure_ascii=False) + "\n", "utf-8")
