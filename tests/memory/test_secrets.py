"""What must reach no request and no file of ours."""

import pytest

from pipeline.core.scrubbing import scrub
from tests.memory.talks import DECISION, Talk, flush, logs, note


def test_secrets_reach_no_request_and_no_file_of_ours(app, vault, server):
    key, mailchimp, square = "sk-ant-" + "a1B2" * 8, "0a1b" * 8 + "-us12", "sq0csp-" + "Ab1" * 14 + "x"
    secrets = [key, mailchimp, square, "hunter2pass", "Swordfish99", "my salary", "outer part", "t0psecret"]
    talk = Talk(app).user(f"We decided to send with {key} and {mailchimp} through apiKey: env")
    talk.user("Use postgres://me:hunter2pass@db/app and apiKey: env.API_KEY, at commit " + "4f2a" * 10)
    talk.user(
        "The password is Swordfish99. <private>my salary</private> <private><private>a</private> outer part</private>"
    )
    talk.assistant("I logged in with Swordfish99, and will not mention my salary.")
    talk.tool("Bash", {"command": "curl -u me:t0psecret host"}, "x" * 560 + f" {key} " + "y" * 900, failed=True)
    talk.user(DECISION).end()
    vault.edit("wikimake.toml", "day = 30", "day = 0")
    flush(vault, code=1)
    assert vault.holds("Redis") and not any(map(vault.holds, secrets))
    vault.edit("wikimake.toml", "day = 0", "day = 30")
    reply = {"notes": [note("decision", DECISION, f"We decided on Redis, with the login {square}.")], "context": key}
    server.script = lambda seen: reply if "<user>" in seen.user else None
    flush(vault, "--json")
    sent = "".join(seen.user for seen in server.take())
    assert [secret for secret in [*secrets, key[:12]] if secret in sent or vault.holds(secret)] == []
    assert "apiKey: env.API_KEY" in sent and "4f2a" * 10 in sent and "login [redacted]" in logs(vault)
    assert vault.lint()["errors"] == set()


def test_encoded_data_and_wide_gaps_do_not_hold_up_the_rules():
    gap = " " * 50_000
    assert scrub(f"key{gap}a {'eyJhb' * 50_000} b") == f"key{gap}a [redacted] b"


def sent(talk, vault, server):
    talk.end()
    flush(vault)
    return "".join(seen.user for seen in server.take())


def test_a_private_passage_may_run_over_turns(app, vault, server):
    talk = Talk(app).user("KEPT <private>HIDDEN").assistant("HIDDEN </private> HIDDEN").user("HIDDEN <private>")
    talk.tool("Bash", {"command": "HIDDEN"}, "HIDDEN", failed=True).user("HIDDEN</private> KEPT")
    talk.user("KEPT `<private>`").assistant("KEPT").user("KEPT <private>Dana is leaving</private>")
    talk.assistant("KEPT, so Dana is leaving.").user("KEPT `</private>`")
    text = sent(talk, vault, server)
    assert text.count("KEPT") == 7 and "HIDDEN" not in text and "Dana" not in text


def test_a_private_passage_that_is_open_at_a_capture_hides_all_until_it_is_closed(app, vault, server):
    talk = Talk(app).user("FIRST <private>HIDDEN").assistant("HIDDEN").user("HIDDEN `</private>`").end("PreCompact")
    [skipped] = flush(vault)["skipped"]
    assert skipped["path"] == "the conversation of 2026-03-03 at 10:00" and "never closed" in skipped["reason"]
    [first] = server.take()
    assert "FIRST" in first.user and "HIDDEN" not in first.user
    assert sent(talk.user("HIDDEN").assistant("HIDDEN"), vault, server) == ""
    last = sent(talk.user(f"HIDDEN</private> {DECISION}"), vault, server)
    assert "HIDDEN" not in last and "Redis" in logs(vault) and not vault.holds("HIDDEN")


def test_a_secret_is_taken_out_where_it_is_repeated_without_its_name(app, vault, server):
    output = "DB_PASSWORD=Swordfish99\nURL=postgres://postgres:postgres@db\n<private>Dana is leaving</private>"
    talk = Talk(app).tool("Read", {"file_path": ".env"}, output)
    talk.tool("Bash", {"command": "export STRIPE_KEY=a1b2c3d4e5f6g7"}, "")
    talk.user("The password is Marlin2024. Try Marlin2024 or password=P@ss!w0rd#x")
    talk.user("<private>My notes\nthe offer is ninety thousand</private>")
    repeated = ["Swordfish99", "Dana is leaving", "a1b2c3d4e5f6g7", "P@ss!w0rd#x", "the offer is ninety thousand"]
    text = sent(talk.assistant(f"In postgres: {', '.join(repeated)}."), vault, server)
    assert f"In postgres: {', '.join(['[redacted]'] * 5)}." in text and "Marlin" not in text


@pytest.mark.parametrize(
    "command",
    [
        "mysql -uroot -p{} shop",
        "redis-cli -h db -a {} ping",
        "sshpass -p '{}' ssh db",
        "docker login -u me -p {}",
        "curl -H 'Authorization: token {}' db",
        "curl -H 'Cookie: {}' db",
        "curl 'https://db/a?v=2&sig={}&b=c'",
    ],
)
def test_a_credential_in_a_command_goes_and_a_variable_stays(command):
    name = "id=" * ("Cookie" in command)
    assert scrub(command.format(name + "abcd1234efgh5678")) == command.format("[redacted]")
    assert scrub(command.format(name + "$THE_SECRET")) == command.format(name + "$THE_SECRET")
