"""Made-up sources, from a seed."""

from tests.fake_model import TOPICS

SYLLABLES = "ba ce di fo gu ha ki lo mu ne po ra su ti vo zy".split()
VERBS = "shapes cools sorts lifts guards feeds holds marks".split()


def word(random):
    return "".join(random.choices(SYLLABLES, k=5))


def sentence(random, topics=TOPICS[:-1]):
    """Its last word stands in no other sentence."""
    first, second = random.choice(topics), random.choice(topics)
    partner = f" beside the {second}" if second != first and random.random() < 0.3 else ""
    return f"The {first} {random.choice(VERBS)} each {word(random)}{partner} for the {word(random)}."


def paragraph(random, topics=TOPICS[:-1]):
    return " ".join(sentence(random, topics) for _ in range(random.randint(1, 3)))


def document(random, headings=2, topics=TOPICS[:-1], padding=0):
    """`padding` adds text that holds no claim under each heading, as most of a real document does."""
    parts = [f"---\ntitle: On {word(random)}\ndate: 2026-{random.randint(1, 12):02}-{random.randint(1, 28):02}\n---"]
    for _ in range(headings):
        parts += [f"## About {word(random)}", paragraph(random, topics)]
        parts += [" ".join(word(random) for _ in range(30)) for _ in range(padding)]
    return "\n\n".join(parts) + "\n"


def fill(vault, random, sources=6, **shape):
    for number in range(sources):
        vault.write(f"raw/source-{number}.md", document(random, **shape))


def log(date, *lines, project="shop"):
    return f"# Log {date}\n\n### Session (10:00)\n\n**Project:** {project}\n\n" + "\n\n".join(lines) + "\n"
