"""Train the reader's low-rank deltas on the corpus and the public sets. Needs torch. It resumes from its checkpoint."""

import argparse
import gc
import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from training.reader.diet import MENUS, Diet, Progress
from training.reader.lessons import Sitting, Teacher
from training.reader.losses import loss_of
from training.reader.network import Network, Pack, fastest_type

LEARNING_RATE = 5e-4
WARM_UP_TOKENS = 30_000
STEP_TOKENS = 900
SAVE_TOKENS = 50_000
# The weights that are saved are a running mean over about this many steps.
MEAN_STEPS = 100


class Training:
    """Each thread takes steps of its own, since one core is used far better than several by one small pass."""

    def __init__(self, role: str, folder: Path, data: Path | None, tokens: int, start: Path | None) -> None:
        config, tokenizer, weights = download(PINNED[role], offline=False)
        self._network = Network(json.loads(config.read_bytes()), load_file(weights), fastest_type())
        for name, weight in load_file(start).items() if start else ():
            self._network.tuned[name].data.copy_(weight)
        self._tuned = [weight for weight in self._network.tuned.values() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self._tuned, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        self._mean = {name: weight.detach().clone() for name, weight in self._network.tuned.items()}
        self._folder, self._planned, self._progress = folder, tokens, Progress()
        self._done = self._steps = 0
        if (folder / "checkpoint.pt").exists():
            self._resume()
        self._sittings: Iterator[Sitting] = iter(Diet(Teacher(tokenizer), MENUS[role], data, self._progress, tokens))
        self._drawing, self._stepping = threading.Lock(), threading.Lock()
        self._losses: list[float] = []
        self._began = time.monotonic()

    def work(self) -> None:
        torch.set_num_threads(1)
        while self._done < self._planned:
            sittings: list[Sitting] = []
            with self._drawing:
                while sum(map(len, sittings)) < STEP_TOKENS:
                    sittings.append(next(self._sittings))
            packs = [Pack([b.ids for b in each.evidence], [n.tokens.ids for n in each.lessons]) for each in sittings]
            reads = iter(self._network.read(packs))
            losses = [loss_of(next(reads), lesson, each.evidence) for each in sittings for lesson in each.lessons]
            slopes = torch.autograd.grad(sum(losses) / 8, self._tuned, allow_unused=True)
            with self._stepping:
                self._losses += [loss.item() for loss in losses]
                self._step(slopes, sum(map(len, sittings)))

    def save(self) -> None:
        state = {
            "tuned": {name: weight.detach() for name, weight in self._network.tuned.items()},
            "mean": self._mean,
            "optimizer": self._optimizer.state_dict(),
            "counts": (self._done, self._steps, dict(self._progress.tokens), dict(self._progress.rounds)),
        }
        torch.save(state, self._folder / "checkpoint.draft")
        (self._folder / "checkpoint.draft").replace(self._folder / "checkpoint.pt")
        halves = {name: weight.half() for name, weight in self._mean.items()}
        save_file(halves, self._folder / f"reader-{self._done // 1000:05}k.safetensors")

    def _step(self, slopes: tuple[torch.Tensor | None, ...], tokens: int) -> None:
        for weight, slope in zip(self._tuned, slopes, strict=True):
            weight.grad = None if slope is None else slope.contiguous()
        torch.nn.utils.clip_grad_norm_(self._tuned, 1.0)
        left = max(0, 1 - self._done / self._planned)
        self._optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(
            (self._done + tokens) / WARM_UP_TOKENS, 1, 0.02 + 1.4 * left
        )
        self._optimizer.step()
        self._steps += 1
        self._done += tokens
        for name, weight in self._network.tuned.items():
            self._mean[name].lerp_(weight.detach(), max(1 / MEAN_STEPS, 8 / (self._steps + 7)))
        if self._steps % 25 == 0:
            loss, seconds = sum(self._losses) / len(self._losses), time.monotonic() - self._began
            print(f"step {self._steps}  {self._done:,} tokens  loss {loss:.3f}  {seconds:.0f} s", flush=True)
            self._losses.clear()
        if self._done % SAVE_TOKENS < tokens:
            self.save()

    def _resume(self) -> None:
        state = torch.load(self._folder / "checkpoint.pt")
        for name, weight in self._network.tuned.items():
            weight.data.copy_(state["tuned"][name])
        self._mean = state["mean"]
        self._optimizer.load_state_dict(state["optimizer"])
        self._done, self._steps, tokens, rounds = state["counts"]
        self._progress = Progress(Counter(tokens), Counter(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the checkpoint and the weights")
    parser.add_argument("--role", choices=MENUS, default=READER)
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    parser.add_argument("--start", type=Path, help="weights to go on from, such as the shipped ones")
    parser.add_argument("--tokens", type=int, default=3_500_000)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    # While one thread frames examples in Python, the other would wait 5 ms for the interpreter after each operation.
    sys.setswitchinterval(5e-5)
    training = Training(options.role, options.folder, options.data, options.tokens, options.start)
    gc.freeze()
    gc.set_threshold(100_000)
    with ThreadPoolExecutor(options.threads) as pool:
        for worker in [pool.submit(training.work) for _ in range(options.threads)]:
            worker.result()
    training.save()


if __name__ == "__main__":
    main()
