"""Promise 6: spending is capped, and nothing is bought unasked."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from random import Random

import genai_prices
import pytest

from pipeline.backends.direct import NoReply
from pipeline.model.backend import Usage, chars_per_token
from pipeline.model.prices import Prices
from pipeline.vault.settings import Settings
from tests import corpus
from tests.driver import BOTH_FORMATS, FORMAT_1
from tests.fake_server import Raw
from tests.test_backends import ask, line_to


@FORMAT_1
def test_the_cost_is_the_apis_usage_at_the_models_price(vault, server):
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    server.script = lambda seen: Raw('{"claims": [], "summary": ""}'.ljust(400))
    cost = vault.build()["cost_usd"]
    [seen] = server.seen
    read, written_to_cache = int(seen.chars / 2.5), int(len(seen.system) / 2.5)
    assert cost == pytest.approx(((read + 0.25 * written_to_cache) * 0.10 + 160 * 0.50) / 1e6, abs=1e-6)
    assert vault.run("status", "--json")["spent_today_usd"] == cost


def price_at(vault, output):
    for model in ("claude-haiku-5-5", "claude-sonnet-5-6"):
        vault.append("wikimake.toml", f'\n[prices."{model}"]\ninput = 0\noutput = {output}\n')


@pytest.fixture
def dear(filled, server):
    """Every reply is as long as a reply can be, and costs $4."""
    price_at(filled, 250)
    server.script = lambda seen: Raw('{"claims": [], "summary": ""}'.ljust(64_000))
    return filled


@FORMAT_1
def test_the_default_cap_holds_with_calls_in_flight_and_the_next_build_goes_on(dear):
    result = dear.build("--jobs", "16", code=1)
    assert (result["calls"], result["cost_usd"]) == (2, 8)
    assert "--max-cost" in result.err
    dear.check()
    assert dear.build("--max-cost", "16")["calls"] == 4


def test_the_cap_for_a_day_holds_across_builds(dear):
    dear.edit("wikimake.toml", "day = 30", "day = 13")
    assert [dear.build(code=1)["calls"] for _ in range(3)] == [2, 1, 0]
    assert "`day` under [max_cost]" in dear.build("--max-cost", "100", code=1).err


def test_a_cap_of_zero_stops_paid_calls_only(filled, server):
    assert filled.build("--max-cost", "0", code=1)["calls"] == 0
    assert filled.build("--max-cost", "0", "--backend", "offline")["calls"] > 0
    assert server.seen == []


def test_an_unknown_price_is_said_and_not_taken_as_zero(filled):
    filled.edit("wikimake.toml", "haiku-5-5", "novel-9")
    result = filled.build("summarize")
    assert result.err.count("price of claude-novel-9 is unknown") == 1
    assert result["cost_usd"] > 0


def test_pages_without_their_cache_stop_a_paid_build(built, server):
    before = built.pages()
    shutil.rmtree(built.root / ".build-cache")
    for flags in ([], ["--frozen"]):
        assert ".build-cache/ is missing" in built.build(*flags, code=1).err
    assert server.seen == [] and built.pages() == before


def test_a_price_comes_from_the_maintained_list(vault, server):
    vault.edit("wikimake.toml", "haiku-5-5", "haiku-4-5")
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    result = vault.build()
    assert result["unpriced"] == [] and result["warnings"] == []
    assert result["cost_usd"] == pytest.approx((result["input_tokens"] + 5 * result["output_tokens"]) / 1e6, rel=0.25)


@pytest.mark.parametrize(
    ("host", "model"),
    [
        ("anthropic.com", "claude-haiku-5-5"),
        ("openai.com", "gpt-5.4"),
        ("x.ai", "grok-4.3"),
        ("perplexity.ai", "sonar"),
    ],
)
def test_a_listed_price_is_exact_on_both_sides_of_a_tier_and_with_a_fee(host, model):
    address = f"https://api.{host}"
    prices = Prices(Settings.model_validate({"openai": {"base_url": address}}), pytest.fail)
    for read in (0, 1, 999, 1_001, 99_999, 100_000, 100_001, 199_499, 200_000, 200_001, 272_001):
        tokens = genai_prices.Usage(input_tokens=read, output_tokens=321)
        listed = genai_prices.calc_price(tokens, model, provider_api_url=address)
        assert prices.cost("openai", model, Usage(read, 321)) == float(listed.total_price)


def test_the_fixed_part_of_a_prompt_is_paid_in_full_only_once(vault):
    costs = []
    for name in ("oak", "elm"):
        vault.write(f"raw/{name}.md", f"The {name} tree grows by the river.")
        costs.append(vault.build()["cost_usd"])
    assert costs[1] < 0.6 * costs[0]


def test_the_cap_for_a_day_holds_for_commands_that_share_only_the_ledger(dear, server):
    dear.edit("wikimake.toml", "day = 30", "day = 9")
    reply, refused = server.script, threading.Semaphore(0)

    def hold_until_the_others_are_refused(seen):
        assert refused.acquire(timeout=30)
        return reply(seen)

    def query(number):
        with suppress(NoReply):
            return ask(line_to(dear), f"The Anvil has {number} horns.")
        return refused.release()

    server.script = hold_until_the_others_are_refused
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(query, range(5)))
    assert len(server.seen) == 2 and dear.run("status", "--json")["spent_today_usd"] == 8
    assert "for a day" in dear.build(code=1).err and len(server.seen) == 2


def test_status_shows_spend_by_day_stage_and_model(built):
    old = {"day": "2026-01-02", "request": "article", "model": "claude-opus-5-6", "usd": 1.5}
    built.append(".build-cache/local/spend.jsonl", f'\n{json.dumps(old)}\n{{"day": "20')
    built.run("lint", "--deep")
    status, today = built.run("status", "--json"), date.today().isoformat()
    assert [(row["day"], row["stage"], row["model"]) for row in status["spend"]] == [
        ("2026-01-02", "link", "claude-opus-5-6"),
        (today, "link", "claude-sonnet-5-6"),
        (today, "lint", "claude-sonnet-5-6"),
        (today, "summarize", "claude-haiku-5-5"),
    ]
    assert sum(row["usd"] for row in status["spend"]) == pytest.approx(status["spent_today_usd"] + 1.5, abs=1e-5)
    assert f"{today} summarize claude-haiku-5-5 6 " in " ".join(built.run("status").out.split())


def test_a_first_estimate_counts_tokens_as_the_model_does(vault):
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    assert vault.build("--dry-run")["planned_input_tokens"] == pytest.approx(vault.build()["input_tokens"], rel=0.02)
    dense = "claude-opus-4-7 anthropic/claude-opus-4.8 us.anthropic.claude-sonnet-5-6 claude-opus-5 sonnet"
    others = "claude-haiku-4-5-20251001 claude-sonnet-4-20250514 claude-3-5-haiku-20241022 gpt-5.4-mini"
    assert [{*map(chars_per_token, names.split())} for names in (dense, others)] == [{2.5}, {3.5}]


@BOTH_FORMATS
def test_a_dry_run_lands_near_the_real_figures(vault):
    corpus.fill(vault, Random(4), sources=12, headings=3)
    # After a small edit, a few calls turn on how the model happens to word its claims.
    for edit, factor in (("", 1.5), (f"\n{corpus.paragraph(Random(5))}\n", 2)):
        vault.append("raw/source-0.md", edit)
        plan, real = vault.build("--dry-run"), vault.build()
        for figure in ("calls", "input_tokens", "output_tokens", "cost_usd"):
            assert f"planned_{figure}" in plan["estimates"]
            assert 1 / factor <= plan[f"planned_{figure}"] / real[figure] <= factor, (figure, edit)
