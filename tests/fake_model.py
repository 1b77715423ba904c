"""A model that reads the rendered prompt and, as real ones do, words its reply differently every time."""

import random
import re
import threading

TOPICS = "Anvil Bellows Chisel Drill Easel Forge Gimlet Hammer Redis".split()
OPENERS = "Plainly Notably Evidently Apparently Reportedly Clearly Briefly Frankly Naturally Surely".split()
ASPECTS = ["overview", "mechanism", "usage", "tradeoffs", "history"]
KINDS = {"decided": "decision", "dropped": "decision", "suggested": "proposal", "Todo": "task"}


def named_topics(sentence, section):
    return [name for name in TOPICS if name in sentence]


class FakeModel:
    def __init__(self, seed=0):
        self.random, self.lock = random.Random(seed), threading.Lock()
        self.topics = named_topics
        self.pick = lambda sentences: sentences

    def reply(self, seen):
        material = seen.user.partition("<material>")[2].rpartition("</material>")[0]
        with self.lock:
            return getattr(self, seen.kind)(material)

    def reword(self, text):
        text = re.sub(rf"^(?:(?:{'|'.join(OPENERS)})[ ,]+)+", "", text, flags=re.I)
        return " ".join(self.random.sample(OPENERS, 3)).capitalize() + ", " + text

    def extract(self, material):
        text = re.sub(r"(?m)^#.*", "", material.partition("Section:\n")[2])
        found = [s.strip() for paragraph in text.split("\n\n") for s in re.findall(r"[A-Z][^.]{15,400}\.", paragraph)]
        claims = [self.claim(sentence, material) for sentence in self.pick(found)]
        return {"claims": claims, "summary": self.reword(" ".join(found[0].split())) if found else ""}

    def claim(self, sentence, material):
        replaces = re.search(r"dropped (\w+)", sentence)
        return {
            "quote": " ".join(sentence.split()),
            "text": self.reword(" ".join(sentence.split())),
            "kind": next((kind for word, kind in KINDS.items() if word in sentence), "fact"),
            "aspect": ASPECTS[len(sentence) % len(ASPECTS)],
            "topics": [{"name": name, "kind": "concept"} for name in self.topics(sentence, material)],
            "replaces": replaces[1] if replaces else "",
        }

    def rollup(self, material):
        return {"summary": self.reword(re.findall(r"(?m)^- (.*)", material)[0])}

    def names(self, material):
        return {"same": False}

    def reconcile(self, material):
        pairs = re.findall(r"(?s)Pair (\d+)\nA \((.*?)\nB \((.*?)(?=\nPair |\Z)", material)
        return {"verdicts": [{"pair": int(number), "relation": relation(a, b)} for number, a, b in pairs]}

    def statements(self, material):
        found = re.findall(r"(?m)^\[(\d+)\] (?:\([\w ]+\) )?(.*)", material)
        return [{"text": self.reword(text), "claims": [int(number)]} for number, text in found]

    def article(self, material):
        said = self.statements(material)
        paragraphs = [{"statements": said[start : start + 4]} for start in range(0, len(said), 4)]
        return {"lead": said[:1], "sections": [{"heading": "Details", "paragraphs": paragraphs}]}

    def lead(self, material):
        return {"statements": self.statements(material)[:3]}

    def connection(self, material):
        return {"related": True, "statements": self.statements(material)}

    def verify(self, material):
        found = re.findall(r"(?m)^Statement (\d+): (.*)", material)
        checks = [{"statement": int(n), "reason": "No elves.", "supported": "elves" not in text} for n, text in found]
        return {"checks": checks}

    def questions(self, material):
        return {"questions": [f"What is the {gap}?" for gap in re.findall("Never explained: (.*)", material)]}


def relation(earlier, later):
    if "dropped" in later and "decided" in earlier:
        return "supersedes"
    if "finished" in later and "Todo" in earlier:
        return "closes"
    return "conflict" if "weighs" in earlier and "weighs" in later else "none"
