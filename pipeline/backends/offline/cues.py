"""Classify a sentence by its wording. The cues are English, with a few for Chinese and Japanese."""

import re

from pipeline.backends.offline.candidates import Passage
from pipeline.core.data_model import Aspect, ClaimKind

DEFINES = re.compile(
    r"(?i)^\W*(?!(?:if|when|since|as|once|because|this|there)\b)(?:\S+ ){1,7}?"
    r"(?:(?:is|are) (?:an?|the|defined|called|how|when) |refers? to |stands for |means )"
    r"|^[^，。、]{1,20}(?:是一[种種个個门門]|是指|とは)"
)
REVERSES = re.compile(
    r"(?i)\b(?:instead of|in place of|no longer"
    r"|(?:drop|abandon|revert|revers|replac|remov|retir|ditch|stop)(?:s|p?ed|p?ing|e|es)?"
    r"|(?:switch|mov|migrat)\w* (?:back|away|off|from|to))\b"
    r"|改用|放[弃棄]|不再使用|をやめ|の代わりに"
)
DONE = re.compile(
    r"(?i)\b(?:done|finished|completed|fixed|added|installed|shipped|resolved|wrote|ordered|cancell?ed)\b"
)

_DECIDES = re.compile(
    r"(?i)^decision\b|\b(?:we|i|team)(?: have|'ve| had| now| finally| therefore)? "
    r"(?:decided|chose|chosen|agreed|settled on|switched|dropped|adopted|reverted|replaced|moved to)\b"
    r"|^(?:decided|chose|agreed|switched|dropped|reverted)\b"
    r"|\bwe(?: will|'ll) (?:now |no longer |not )?(?:use|drop|keep|switch|stop|go with|replace)\b"
    r"|我[们們]?[决決]定|ことに(?:した|しました|決め)"
)
_KINDS: tuple[tuple[ClaimKind, re.Pattern[str], re.Pattern[str]], ...] = (
    (
        "proposal",
        re.compile(r"(?i)\b(?:rejected|alternatives? considered|proposals? made)\b"),
        re.compile(
            r"(?i)\b(?:this \w+ proposes|(?:is|was|been|we|i) (?:proposed?|suggest(?:ed)?)"
            r"|(?:we|i) (?:could|considered)"
            r"|was rejected|decided against|turned down)\b"
        ),
    ),
    ("task", re.compile(r"(?i)^(?:action items?|to ?dos?|tasks?|next steps)$"), re.compile(r"(?i)^to ?do\b")),
    ("decision", re.compile(r"(?i)^decisions?\b"), _DECIDES),
    (
        "lesson",
        re.compile(r"(?i)^(?:lessons?|gotchas?)\b"),
        re.compile(r"(?i)^(?:lesson|gotcha)\b|\b(?:we|i) learn(?:ed|t)\b|\bthe fix (?:is|was)\b"),
    ),
    (
        "preference",
        re.compile(r"(?i)^preferences?$"),
        re.compile(r"(?i)\b(?:i|we|user) (?:always |strongly )?prefers?\b"),
    ),
)
_ASPECTS: tuple[tuple[Aspect, re.Pattern[str], re.Pattern[str]], ...] = (
    (
        "tradeoffs",
        re.compile(
            r"(?i)alternativ|reject|limit|problem|concern|objection|drawback|disadvantage"
            r"|compatib|open (?:issue|question)|critic|risk"
        ),
        re.compile(
            r"(?i)\b(?:drawback|downside|disadvantage|limitation|trade-?off|unfortunately|problems?|slower|expensive|suffers?)\b"
        ),
    ),
    (
        "history",
        re.compile(r"(?i)history|background|prior art|schedule|timeline"),
        re.compile(r"(?i)\b(?:in (?:19|20)\d\d|originally|historically|was (?:introduced|added))\b"),
    ),
    (
        "usage",
        re.compile(r"(?i)example|usage|use case|how to|in practice|application"),
        re.compile(r"(?i)\b(?:for example|(?:can be|is|are) used|you (?:can|should))\b"),
    ),
    (
        "overview",
        re.compile(r"(?i)^$|abstract|summary|overview|introduction|motivation|definition"),
        re.compile(r"(?!)"),
    ),
)


def kind_of(passage: Passage) -> ClaimKind:
    if passage.box:
        return "task" if passage.box == " " else "fact"
    for kind, heading, wording in _KINDS:
        if heading.search(passage.heading) or wording.search(passage.text):
            return kind
    return "snippet" if passage.code else "fact"


def aspect_of(passage: Passage) -> Aspect:
    found = (
        aspect
        for aspect, heading, wording in _ASPECTS
        if heading.search(passage.heading) or wording.search(passage.text)
    )
    return next(found, "overview" if DEFINES.match(passage.text) else "mechanism")
