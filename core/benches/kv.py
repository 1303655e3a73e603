"""Prints the CPU seconds of AALpy's KV on the model on stdin: kv.py dfa|mealy"""

import random
import sys
import tempfile
import time
from collections import deque
from typing import Any

from aalpy.learning_algs import run_KV
from aalpy.SULs import AutomatonSUL
from aalpy.utils import load_automaton_from_file


class ExactSampled:
    """Tries up to 2,000 random words of length 20, then searches the product."""

    num_queries = num_steps = 0

    def __init__(self, target: Any, kind: str) -> None:
        self.target, self.kind = target, kind
        self.inputs: list[str] = target.get_input_alphabet()

    def differ(self, left: Any, right: Any, letter: str) -> bool:
        if self.kind == "mealy":
            return bool(left.output_fun[letter] != right.output_fun[letter])
        return bool(left.transitions[letter].is_accepting != right.transitions[letter].is_accepting)

    def find_cex(self, hypothesis: Any) -> tuple[str, ...] | None:
        start = (self.target.initial_state, hypothesis.initial_state)
        for _ in range(2000):
            left, right = start
            letters = random.choices(self.inputs, k=20)
            for i, letter in enumerate(letters):
                if self.differ(left, right, letter):
                    return tuple(letters[: i + 1])
                left, right = left.transitions[letter], right.transitions[letter]
        words: dict[Any, tuple[str, ...]] = {start: ()}
        queue = deque([start])
        while queue:
            left, right = pair = queue.popleft()
            for letter in self.inputs:
                word = (*words[pair], letter)
                if self.differ(left, right, letter):
                    return word
                following = (left.transitions[letter], right.transitions[letter])
                if words.setdefault(following, word) is word:
                    queue.append(following)
        return None


def main(kind: str) -> None:
    random.seed(0)
    with tempfile.NamedTemporaryFile("w", suffix=".dot") as file:
        file.write(sys.stdin.read())
        file.flush()
        target = load_automaton_from_file(file.name, kind)
    oracle = ExactSampled(target, kind)
    started = time.process_time()
    system = AutomatonSUL(target)
    model = run_KV(oracle.inputs, system, oracle, kind, cache_and_non_det_check=False, print_level=0)
    assert len(model.states) == len(target.states)
    print(time.process_time() - started)


if __name__ == "__main__":
    main(sys.argv[1])
