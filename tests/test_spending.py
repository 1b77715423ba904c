"""Promise 6: spending is capped, and nothing is bought unasked."""

import shutil

import pytest

from tests.fake_server import Raw


def test_the_cost_is_the_apis_usage_at_the_models_price(vault, server):
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    server.script = lambda seen: Raw('{"claims": [], "summary": ""}'.ljust(400))
    cost = vault.build()["cost_usd"]
    assert cost == pytest.approx((server.seen[0].chars // 4 * 0.10 + 100 * 0.50) / 1e6, abs=1e-6)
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
