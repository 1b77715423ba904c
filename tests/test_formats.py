"""What each format is read as, and what becomes of a file that cannot be read."""

import io
import json
import re
import zlib

import pytest
from PIL import Image

from pipeline.core.secrets import redact
from pipeline.read import convert as converting
from pipeline.read.convert import html, isolation, packed, pdf
from pipeline.read.decoding import Skipped, Unreadable
from pipeline.read.sources import read_source
from pipeline.read.web_page import read_fetched
from tests import samples
from tests.driver import REPOSITORY
from tests.samples import line, lines

LEFT = [
    "The Anvil is a block of iron on which",
    "hot metal is shaped with a ham-",
    "mer, and it has a flat face on top.",
]
RIGHT = [
    "The Forge burns coke, which is well-",
    "known to give a clean and even heat",
    "for all the work of a long day.",
]
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr(converting, "isolated", isolation.guarded)


def read(name, data):
    return read_source(f"raw/{name}", data.encode() if isinstance(data, str) else data, edition=2)


def text_of(source):
    return " ".join(" ".join(section.text for section in source.sections).split())


def where(source, words):
    [(section, at)] = [(section, section.text.index(words)) for section in source.sections if words in section.text]
    return section.place_at(at), section.locator_at(at)


@pytest.mark.parametrize("across", [False, True])
def test_two_columns_are_read_one_after_the_other_with_broken_words_mended(across):
    left, right = lines(LEFT), lines(RIGHT, x=320)
    drawn = [part for row in zip(left, right, strict=True) for part in row] if across else left + right
    source = read("a.PDF", samples.pdf([line("On Smithing", y=720, size=18), line("4 March 2026", y=700), *drawn]))
    assert (source.header.title, source.header.date) == ("On Smithing", "2026-03-04")
    assert text_of(source).endswith(
        "The Anvil is a block of iron on which hot metal is shaped with a hammer, and it has a flat face on top. "
        "The Forge burns coke, which is well-known to give a clean and even heat for all the work of a long day."
    )


def test_running_headers_and_page_numbers_are_dropped_and_a_sentence_goes_on_over_the_page():
    bodies = ["Rule 1 is to keep the Anvil dry.", "Rule 2 is to quench the hot work-", "piece in oil."]
    pages = [
        [line(f"Smiths' Journal {n}", y=760), line(body, y=720), line(n, 300, 40)] for n, body in enumerate(bodies, 7)
    ]
    source = read("a.pdf", samples.pdf(*pages))
    assert text_of(source) == "Rule 1 is to keep the Anvil dry. Rule 2 is to quench the hot workpiece in oil."
    assert [where(source, words)[1] for words in ("Rule 1", "Rule 2", "in oil")] == ["p. 1", "p. 2", "p. 3"]


def test_a_table_in_a_pdf_keeps_its_rows_and_a_footnote_mark_is_no_digit():
    page = [*lines(["Alloy", "Bronze", "Steel"]), *lines(["Melts at", "950", "1400"], x=300)]
    page = [page[at] for at in (0, 3, 1, 4, 2, 5)] + [line("2", 322.5, 660, 6)]
    assert (
        read("a.pdf", samples.pdf(page)).sections[0].text == "| Alloy | Melts at |\n| Bronze | 950 |\n| Steel | 1400² |"
    )


def test_an_exponent_or_a_footnote_mark_with_no_space_before_it_joins_no_figure():
    small, large = ") Tj /F 7 Tf 3.6 Ts (", ") Tj /F 10 Tf 0 Ts ("
    page = [line(f"It was 10{small}-3{large} mol by 2020{small}12{large}, as all of them say.")]
    assert text_of(read("a.pdf", samples.pdf(page))) == "It was 10⁻³ mol by 2020¹², as all of them say."


@pytest.mark.parametrize("turn", ["0 1 -1 0 800 0", "-1 0 0 -1 612 792", "0 -1 1 0 -200 792"])
def test_a_page_on_its_side_reads_as_an_upright_one(turn):
    page = [line("On Smithing", y=720, size=18), *lines(LEFT)]
    assert read("a.pdf", samples.pdf([f"{turn} cm", *page])) == read("a.pdf", samples.pdf(page))


def test_a_manuscripts_line_numbers_are_dropped_and_a_lists_are_kept():
    def numbered(texts):
        rows = zip(lines(range(41, 50), x=40), lines(texts), strict=True)
        return text_of(read("a.pdf", samples.pdf([part for row in rows for part in row])))

    assert numbered(LEFT * 3) == text_of(read("a.pdf", samples.pdf(lines(LEFT * 3))))
    assert "45" in numbered(LEFT[:1] * 9)


def test_an_address_or_a_key_keeps_the_hyphen_at_which_a_line_broke_it():
    page = lines(["Go to https://example.org/old-", "anvils and give it the key sk-", f"proj-{'a1B2' * 6} there."])
    assert (
        text_of(read("a.pdf", samples.pdf(page)))
        == "Go to https://example.org/old-anvils and give it the key [redacted] there."
    )


def test_a_scan_with_a_librarys_stamp_is_still_a_scan():
    stamp = line("This content was downloaded from the library, and all use of it is subject to terms.", y=20)
    scan = samples.SCAN.format(1)
    assert converting.convert(".pdf", samples.pdf([scan, stamp], [scan, *lines(LEFT)])).unread == [1]


def test_a_scanners_16_bits_of_grey_stay_grey():
    Image.new("I;16", (20, 20), 0x4000).save(data := io.BytesIO(), "TIFF")
    [(_, sent)] = converting.pictures(".tif", data.getvalue(), [1])
    assert Image.open(io.BytesIO(sent)).getpixel((0, 0)) == (64, 64, 64)


PAGE = """<html><head><meta charset="windows-1252"><title>Anvils | Shop</title><script>var x = "script";</script></head>
<body><nav><a href="/">Home</a></nav><div class="sidebar"><a href="/a">Offers</a></div><h1>Anvils</h1>
<h2>Weight</h2><p>The Müller anvil weighs 10<sup>2</sup> kg.<sup>[4]</sup></p>
<p hidden>Unseen.</p><private>Mine.</private>
<h2>Care</h2><div>Oil the face.</div><ul><li>Keep it dry.</li></ul><footer>Imprint</footer></body></html>"""


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_web_page_is_its_own_text_under_its_headings(encoding):
    source = read("a.html", PAGE.encode(encoding))
    assert (source.header.title, source.warnings) == ("Anvils", ())
    assert text_of(source) == "# Anvils ## Weight The Müller anvil weighs 10² kg. ## Care Oil the face. - Keep it dry."


@pytest.mark.parametrize(("name", "make"), [("a.html", str), ("a.epub", samples.epub)])
def test_a_superscript_is_no_part_of_the_figure_before_it(name, make):
    page = "<p>Take 10<sup>−3</sup> of H<sub>2</sub>O on the 4<sup>th</sup>, or 2<sup>n</sup> or 10<sup>2.5</sup>.</p>"
    assert text_of(read(name, make(page))) == "Take 10⁻³ of H2O on the 4th, or 2^n or 10^(2.5)."


def test_a_web_page_keeps_its_formulas_warnings_captions_and_folded_parts():
    page = """<h1>Anvils<a class="headerlink" href="#a">¶</a></h1>
    <p>It bears <math alttext="10^8"><msup><mn>10</mn><mn>8</mn></msup></math> blows.</p>
    <aside class="admonition"><p>Mind your thumb.</p></aside>
    <figure><img src="a.png"><figcaption>An old one.</figcaption></figure><p hidden="until-found">Oil it.</p>"""
    source = read("a.html", page)
    assert source.header.title == "Anvils"
    assert text_of(source) == "# Anvils It bears $10^8$ blows. Mind your thumb. An old one. Oil it."


def test_a_word_document_hides_hidden_text_marks_a_formula_and_has_no_pasted_heading():
    maths = '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"><r><t>x</t></r></oMath>'
    runs = f"Take </w:t></w:r>{maths}<w:r><w:rPr><w:vanish/></w:rPr><w:t>Mine.</w:t></w:r><w:r><w:t> of it."
    source = read("a.docx", samples.docx("# pasted", runs))
    assert (source.header.title, text_of(source)) == ("", "\\# pasted Take [formula] of it.")


def test_a_word_footnote_hides_hidden_text_too():
    cited = '<w:p><w:r><w:t>The Anvil is heavy.</w:t><w:footnoteReference w:id="2"/></w:r></w:p>'
    note = "<w:p><w:r><w:t>It was weighed.</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>Mine.</w:t></w:r></w:p>"
    word = f'xmlns:w="{samples.WORD}"'
    parts = {
        "word/document.xml": f"<w:document {word}><w:body>{cited}</w:body></w:document>",
        "word/footnotes.xml": f'<w:footnotes {word}><w:footnote w:id="2">{note}</w:footnote></w:footnotes>',
    }
    assert text_of(read("a.docx", samples.archive(parts))).endswith("It was weighed.")


def word_table(*rows):
    cells = ("".join(f"<w:tc><w:p><w:r><w:t>{cell}</w:t></w:r></w:p></w:tc>" for cell in row) for row in rows)
    return f"</w:t></w:r></w:p><w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl><w:p><w:r><w:t>"


def word_bold(text):
    return f"</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>{text}</w:t></w:r><w:r><w:t>"


def test_a_credential_in_a_word_table_or_partly_in_bold_is_taken_out():
    shown = {
        word_table(["Host", word_bold("API key")], ["db1host", "k3yk3yk3y"], ["web", "Required"]): (
            "| Host | **API key** | | --- | --- | | db1host | [redacted] | | web | Required |"
        ),
        word_table(["Host", "db1host"], ["Password:", "hunter2!x"]): (
            "| Host | db1host | | --- | --- | | Password: | [redacted] |"
        ),
        f"Use {word_bold(TOKEN[:9])}{TOKEN[9:]} here.": "Use [redacted] here.",
        f"Use {TOKEN[:-3]}{word_bold(TOKEN[-3:])} there.": "Use [redacted] there.",
        f"Keep {word_bold('this')} and {TOKEN}.": "Keep **this** and [redacted].",
        f"The {word_bold('pass')}word is needed.": "The **pass**word is needed.",
    }
    document = converting.convert(".docx", samples.docx(*shown))
    assert document.text.split() == " ".join(shown.values()).split()
    assert [document.lines[number - 1].count("[redacted]") for number in document.secret_lines] == [1] * 5


def test_the_rule_under_a_tables_head_and_a_private_cell_are_no_credentials():
    table = f"| Password |\n| {'-' * 30} |\n|<private>mine</private>|"
    document = converting.convert(
        ".ipynb", json.dumps({"cells": [{"cell_type": "markdown", "source": table}]}).encode()
    )
    assert (document.lines[1:3], document.secret_lines) == ([f"| {'-' * 30} |", "|[redacted]|"], [])


def test_what_a_server_sends_is_read_by_its_type_and_charset():
    assert read_fetched("# Привет\n\nЭто текст.".encode("koi8-r"), "text/plain", "koi8-r").title == "Привет"
    assert read_fetched(samples.pdf(lines(LEFT)), "application/octet-stream").text.startswith("The Anvil is")
    with pytest.raises(Skipped, match="video/mp4"):
        read_fetched(b"\0\0", "video/mp4")


def test_a_fetched_page_that_mentions_the_private_tag_is_whole_and_holds_no_key():
    page = read_fetched(f"<p>Write &lt;private&gt; before {TOKEN} to hide it.</p>".encode(), "text/html")
    assert text_of(read("a.md", page.text)).endswith("private> before [redacted] to hide it.")


def test_word_documents_and_books_are_cited_by_heading():
    source = read("a.docx", samples.docx(("Heading1", "Smithing"), ("Heading2", "Tools"), "The Anvil is heavy."))
    assert (source.header.title, where(source, "The Anvil")) == ("Smithing", ("Tools", ""))
    source = read("a.epub", samples.epub("<h2>One</h2><p>First,<br/>\n then.</p>", "<h2>Two</h2><p>Second.</p>"))
    assert (source.header.title, source.header.date) == ("Smithing", "1999")
    assert source.sections[0].text == "## One\n\nFirst,  \nthen.\n\n## Two\n\nSecond."


ROLLING = """WEBVTT
Kind: captions

00:00:01.000 --> 00:00:03.000 align:start position:0%
\x20
the<00:00:01.500><c> anvil</c><00:00:02.000><c> weighs</c>

00:00:03.000 --> 00:00:03.010 align:start position:0%
the anvil weighs
\x20

00:00:03.010 --> 01:00:05.000 align:start position:0%
the anvil weighs
ninety<00:00:04.000><c> kilos</c>

01:00:05.000 --> 01:00:06.000
ninety kilos
or so
"""
SUBRIP = "1\n00:00:01,000 --> 00:00:02,000\n[Music]\n\n2\n00:00:02,000 --> 00:00:04,000\nAnn Lee: It weighs\n\n"
SUBRIP += "3\n00:00:04,000 --> 00:00:05,000\n90\n\n4\n00:01:05,000 --> 00:01:06,000\nBo: <i>So</i> a --> b, if a < b.\n"


def test_rolling_captions_say_each_line_once():
    source = read("a.vtt", ROLLING)
    assert text_of(source) == "the anvil weighs ninety kilos or so"
    assert [where(source, words)[1] for words in ("the anvil", "or so")] == ["00:00:01", "01:00:05"]


@pytest.mark.parametrize(
    "data",
    [
        SUBRIP,
        SUBRIP.replace("\n", "\r\n").encode("utf-16"),
        SUBRIP.replace("\n", "\r\r\n"),
        SUBRIP.replace("\n\n", "\n \n"),
        SUBRIP.replace("\n\n", "\n"),
        SUBRIP.replace(",000", "").replace("00:0", "0:"),
    ],
    ids=range(6),
)
def test_captions_keep_speakers_numbers_and_arrows(data):
    source = read("a.srt", data)
    assert text_of(source) == "Ann Lee: It weighs 90 Bo: So a --> b, if a < b."
    assert where(source, "So a")[1] == "00:01:05"


@pytest.mark.parametrize("other", ["Lee, Cy", "Cy Lee (she/her)", "Cy van Dam", "[SPEAKER_01]"])
def test_a_speaker_of_any_name_is_not_taken_for_the_one_before(other):
    said = ["Bo: Keep it.", f"{other}: Drop it.", "Bo: Never."]
    cues = "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(said))
    assert read("a.vtt", cues).sections[0].text == f"Bo: Keep it.\n\n{other.strip('[]')}: Drop it.\n\nBo: Never."


def test_two_people_who_say_the_same_both_say_it():
    cues = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>Yes.</v>\n\n00:02.000 --> 00:03.000\n<v Bo>Yes.</v>\n"
    assert text_of(read("a.vtt", cues)) == "Ann: Yes. Bo: Yes."


@pytest.mark.parametrize(
    "table",
    [
        'tool,kg\nAnvil,90\n"Tongs, flat",2\n',
        "sep=;\ntool;kg\nAnvil;90\nTongs, flat;2",
        "tool\tkg\t\r\n Anvil \t90\t\r\nTongs, flat\t2\t\r\n\t\t\r\n",
    ],
)
def test_each_row_of_a_table_names_its_columns(table):
    source = read("a.csv", table)
    assert text_of(source) == "tool: Anvil, kg: 90. tool: “Tongs, flat”, kg: 2."
    assert where(source, "Tongs")[1] == "row 3"


def test_a_title_above_a_table_and_a_first_row_of_figures_are_no_header():
    assert text_of(read("a.csv", "Stock;\n\ntool;kg\nAnvil;90,5\n")) == "Stock. tool: Anvil, kg: 90,5."
    assert text_of(read("a.csv", "Anvil,90\nTongs,2\n")) == "Anvil, 90. Tongs, 2."


def test_remarks_above_a_table_are_no_header_and_a_header_may_start_with_a_hash():
    assert text_of(read("a.csv", "# Shop, east, 2\ntool,kg\nAnvil,90\n")).endswith("east, 2. tool: Anvil, kg: 90.")
    assert text_of(read("a.csv", "#,tool\n1,Anvil\n")).endswith("#: 1, tool: Anvil.")


def test_a_column_of_passwords_is_taken_out_whatever_they_look_like():
    source = read("a.csv", 'site,Password\nbank,"correct, horse"\nmail,sunshine\n')
    assert text_of(source) == "site: bank, Password: [redacted]. site: mail, Password: [redacted]."
    assert source.faults.secret_lines


@pytest.mark.parametrize(
    "table", ["Nom;Ville;Prix\r\nRené;Orléans;12,50 €\r\nZoë;Besançon;3,20 €\r\n", "mean,sd\r\n4.2 ± 0.3,1\r\n"]
)
def test_a_short_table_from_excel_keeps_its_accents_and_signs(table):
    assert text_of(read("a.csv", table.encode("cp1252"))) == text_of(read("a.csv", table))
    assert "±" not in text_of(read_source("raw/a.txt", table.encode("cp1252")))  # as edition 1's replies expect


def test_a_notebooks_markdown_output_is_prose_and_an_open_fence_ends_with_its_cell():
    outputs = [{"data": {"text/markdown": "## Mean\nIt is 90.", "text/plain": "<Markdown object>"}}]
    cells = [{"cell_type": "markdown", "source": "```\nx"}, {"cell_type": "code", "source": "", "outputs": outputs}]
    assert where(read("a.ipynb", json.dumps({"cells": cells})), "It is 90") == ("Mean", "cell 2")


def test_a_notebook_gives_prose_code_and_short_output_by_cell():
    outputs = [{"text": ["90\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}, {"text": "log\n" * 999}]
    cells = [
        {"cell_type": "markdown", "source": ["# Weights\n", "The Anvil is weighed here."]},
        {"cell_type": "code", "source": "# no heading\nprint(90)", "outputs": outputs},
    ]
    source = read("a.ipynb", json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": "python"}}}))
    assert text_of(source).endswith("weighed here. ```python # no heading print(90) ``` ```output 90 ```")
    assert (source.header.title, where(source, "print")) == ("Weights", ("", "cell 2"))


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", "import os\n\n# title: no header\ndef weigh():\n    return 90\n"),
        ("a.go", "package a\n\n// In kilos.\nfunc weigh() int {\n\treturn 90\n}\n"),
        ("a.ts", "let a;\n\n// In kilos.\nexport function weigh() {\n  return 90;\n}\n"),
        ("a.c", "int a;\n\n/* In kilos. */\nint weigh(void) {\n  return 90;\n}\n"),
    ],
)
def test_code_is_kept_whole_and_cited_by_definition_and_line(name, code):
    source = read(name, code)
    assert (source.header.title, source.sections[0].text) == ("", code.strip())
    assert where(source, "return") == ("`weigh`", "line 5")


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.pdf", lambda text: samples.pdf([line(text)])),
        ("a.docx", lambda text: samples.docx(text.replace("<", "&lt;"))),
        ("a.epub", lambda text: samples.epub(f"<p>{text.replace('<', '&lt;')}</p>")),
        ("a.html", lambda text: f"<title>{TOKEN}</title><p>{text.replace('<', '&lt;')}</p>".encode()),
        ("a.srt", lambda text: f"1\n00:00:01,000 --> 00:00:02,000\n{text}".encode()),
        ("a.csv", str.encode),
        ("a.py", str.encode),
    ],
)
def test_converted_text_holds_no_secret(name, make):
    document = converting.convert(name[1:], make(f"The key {TOKEN} opens <private>the safe</private> here."))
    assert "The key [redacted] opens [redacted] here." in document.text
    assert "a1B2" not in repr(document) and document.secret_lines


@pytest.mark.parametrize(
    ("name", "data", "error", "reason"),
    [
        ("a.pdf", b"", Skipped, "no text"),
        ("a.pdf", b"%PDF-1.4 and no more", Unreadable, "damaged"),
        ("a.pdf", samples.locked_pdf(), Unreadable, "encrypted"),
        ("a.pdf", samples.pdf([], [], [], []), Unreadable, "limit of 3 pages"),
        ("a.docx", b"\xd0\xcf\x11\xe0", Unreadable, "encrypted"),
        ("a.docx", samples.docx("Cut off.")[:-30], Unreadable, "damaged"),
        ("a.docx", samples.archive({"a.txt": "x"}), Unreadable, "not what its name says"),
        ("a.docx", samples.docx("x" * 2_000_000), Unreadable, "unpacks to over the limit of 1 MB"),
        ("a.epub", samples.epub("<p>Locked.</p>", locked=True), Unreadable, "DRM"),
        ("a.epub", samples.epub("<div>" * 3_000 + "Deep."), Unreadable, "nested"),
        ("a.html", b"<div>" * (html.MAX_DEPTH + 1), Unreadable, "nested"),
        ("a.html", b"<h1>Members</h1><p>Welcome back.</p><input type=password>", Skipped, "login wall"),
        ("a.html", b"<html><body><script>render()</script></body></html>", Skipped, "no text"),
        ("a.ipynb", b"[" * 100_000, Unreadable, "nested"),
        ("a.ipynb", b'{"cells": [', Unreadable, "damaged"),
        ("a.srt", b"Only prose.", Unreadable, "no captions"),
        ("a.vtt", b"WEBVTT\n", Skipped, "no text"),
        ("a.js", b"a=1;" * 9_000, Skipped, "minified"),
        ("a.png", b"\x89PNG", Unreadable, "damaged"),
        ("a.png", samples.picture(size=(40, 5_000)), Skipped, "too long to be legible"),
        ("a.csv", b'tool,size\nPipe,"3/4\nTap,1\n', Unreadable, "row 2 is never closed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_no_text_says_why(name, data, error, reason, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 3)
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(error, match=reason):
        read(name, data)


def test_a_converter_that_runs_out_of_memory_or_time_fails_alone(monkeypatch):
    pytest.importorskip("resource")
    monkeypatch.setattr(converting, "isolated", isolation.isolated)
    monkeypatch.setattr(isolation, "MAX_SECONDS", 0.001)
    with pytest.raises(Unreadable, match="seconds"):
        read("a.pdf", samples.pdf(lines(LEFT)))
    if isolation.sys.platform == "linux":
        monkeypatch.setattr(isolation, "MAX_SECONDS", 60)
        monkeypatch.setattr(isolation, "MAX_MEMORY_BYTES", 80_000_000)
        with pytest.raises(Unreadable, match="memory"):
            read("a.pdf", samples.pdf(zlib.compress(b" " * 50_000_000, 1)))


def test_real_files_read_as_a_person_would_read_them():
    folder = REPOSITORY.parent / "shared/data/formats"
    if not folder.is_dir():
        pytest.skip("the sample files are not in ../shared/data/formats")
    paper, duck = (read(name, (folder / name).read_bytes()) for name in ("multicolumn.pdf", "wiki_duck.html"))
    assert "consectetuer adipiscing elit" in text_of(paper) and "Nam feugiat lacus vel est." in text_of(paper)
    assert where(paper, "Copenhagen")[1] == "p. 3"
    assert where(duck, "Dabbling ducks feed")[0] == "Feeding" and not re.search("Main menu|Log in", text_of(duck))


def test_each_kind_of_credential_is_redacted_when_it_stands_alone():
    tail = "A1B2" * 9
    starts = (
        "sk- sk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ npm_ hf_ glpat- pypi- xoxb- xapp- AKIA ASIA AIza"
    )
    leads = "Bearer |Authorization: Basic |hooks.slack.com/services/|passwd=|PassPhrase: |SECRET=|token=|api key: "
    texts = [start + tail for start in (*starts.split(), *leads.split("|"))]
    texts += f"SG.{tail[:22]}.{tail}{tail[:7]}", f"eyJ{tail}.eyJ{tail}.{tail}", f"ftp://me:{tail}@host"
    texts += f"-----BEGIN PRIVATE KEY-----\n{tail}", f"<PRIVATE>{tail}"
    assert [text for text in texts if tail[:22] in redact(text)] == []
