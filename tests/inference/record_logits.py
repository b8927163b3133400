"""Record what the reference implementation answers. It needs torch and transformers, and not DLOS:

python tests/inference/record_logits.py
"""

import json
import runpy
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

HERE = Path(__file__).parent
CATALOG = runpy.run_path(str(HERE.parent.parent / "kernel/dlos/inference/catalog.py"))
FERRY = "The ferry leaves the north pier at noon and takes forty minutes."
# Longer than 128 tokens, where positions start to share buckets.
LOGBOOK = " ".join(f"On day {day} the crew painted cabin {day * 3}." for day in range(1, 36))
PAIRS = [
    (FERRY, "The crossing takes less than an hour."),
    (FERRY, "The ferry leaves at midnight."),
    (FERRY, "The captain has a red beard."),
    (FERRY, "The ferry leaves from a pier."),
    ("Nobody came to the lecture.", "The hall was full."),
    ("price: 12. in stock: no.", "The item is sold out."),
    ("渡轮中午出发。", "渡轮半夜出发。"),
    (f"{FERRY} {LOGBOOK}", "The ferry leaves at noon."),
    (f"{LOGBOOK} {FERRY}", "The ferry never leaves the pier."),
]

recorded = {}
for role in CATALOG["NLI_ROLES"]:
    pinned = CATALOG["PINNED"][role]
    tokenizer = AutoTokenizer.from_pretrained(pinned.repository, revision=pinned.revision)
    model = (
        AutoModelForSequenceClassification.from_pretrained(pinned.repository, revision=pinned.revision).float().eval()
    )
    adapter = load_file(pinned.adapter) if pinned.adapter else {}
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if f"{name}.up" in adapter:
                weight += adapter[f"{name}.up"].float() @ adapter[f"{name}.down"].float()
        logits = [model(**tokenizer(*pair, return_tensors="pt")).logits[0].tolist() for pair in PAIRS]
    labels = model.config.id2label
    recorded[role] = [{labels[column]: round(value, 4) for column, value in enumerate(row)} for row in logits]

pinned = CATALOG["PINNED"]["embedding"]
tokenizer = AutoTokenizer.from_pretrained(pinned.repository, revision=pinned.revision)
model = AutoModel.from_pretrained(pinned.repository, revision=pinned.revision).eval()
vectors = {}
for text in (FERRY, "Hi", "渡轮中午出发。"):
    with torch.no_grad():
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(dim=0)
    vectors[text] = [round(value, 5) for value in (mean / mean.norm()).tolist()]
(HERE / "vectors.json").write_text(json.dumps(vectors, ensure_ascii=False) + "\n", "utf-8")
(HERE / "logits.json").write_text(
    json.dumps({"pairs": PAIRS, "logits": recorded}, indent=1, ensure_ascii=False) + "\n", "utf-8"
)
