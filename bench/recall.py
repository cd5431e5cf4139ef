"""Search by meaning beside search by words, on recall_cases.json, which is model-labelled.

Run: .venv/bin/python -m bench.recall [MODEL_FOLDER]
"""

# The name `runeya` comes from the install, which pyright does not follow.
# pyright: reportMissingImports=false

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.conversations.store import ConversationStore
from runeya.controller.ai.memory.facts import Facts
from runeya.controller.ai.recall.model import turn_off, use_folder
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from runeya.core.protocol.conversation import ConversationRow, MessageType

CASES = json.loads(Path(__file__).with_name("recall_cases.json").read_text())
MANY, TURNS = 200, 5


def report(name: str, search: Callable[[str], list[int]]) -> None:
    """Print how often the right one is first and among the first five, and what else is found."""
    cells = []
    for kind in ("same", "other", "heldOut"):
        found = [(at, search(case[kind])) for at, case in enumerate(CASES["cases"])]
        cells.append(" / ".join(str(sum(at in hits[:k] for at, hits in found)) for k in (1, 5)))
    wrong = sum(bool(search(query)) for query in CASES["unrelated"])
    print(f"| {name} | {' | '.join(cells)} | {wrong} |")


def add(store: ConversationStore, key: int, turns: list[tuple[str, str]]) -> None:
    kinds = MessageType.USER, MessageType.ASSISTANT
    said = [new_message(*each) for turn in turns for each in zip(kinds, turn, strict=True)]
    store.create(ConversationRow(str(key)), said)


def main(scratch: Path, model: Path) -> None:
    os.environ["XDG_STATE_HOME"] = str(scratch / "state")
    (state := StateStore(DataDir(scratch / ".runeya"))).seed()
    store, facts, cases = ConversationStore(state, str), Facts(state), CASES["cases"]
    ids = [facts.remember(case["answer"], "user", 1).fact.id for case in cases]
    for at, case in enumerate(cases):
        add(store, at, [(case["question"], case["answer"])])
    print(f"{len(cases)} cases, and {len(CASES['unrelated'])} queries that should find nothing")
    print("| Search | Same words | Other words | Held out | Unrelated |")
    for name, choose in (("words", turn_off), ("meaning and words", lambda: use_folder(model))):
        choose()
        report(f"Conversations, {name}", lambda q: [int(row.id) for row in store.rows(q)])
        report(f"Facts, {name}", lambda q: [ids.index(fact.id) for fact in facts.search(q)])
    for key in range(len(cases), MANY):
        own = [cases[(key + turn) % len(cases)] for turn in range(TURNS)]
        add(store, key, [(c["question"], f"{c['answer']} " * 4) for c in own])
    for name, prepare in (("first", str), ("later", str), ("by words", turn_off)):
        prepare()
        began = time.process_time()
        store.rows("database refused connections")
        print(f"{MANY} conversations, {name}: {time.process_time() - began:.2f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), Path(sys.argv[1] if sys.argv[1:] else ".tools/model"))
