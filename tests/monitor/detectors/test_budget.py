from tests.support.replay import replay_alerts

USAGE = {"input_tokens": 300, "cache_read_input_tokens": 1_000_000, "output_tokens": 100}


def write_response(log, message):
    for _ in range(3):  # each line of a message repeats its usage
        log.write_message("Working", message_id=message, usage=USAGE)


def test_token_budget_warns_at_80_percent_and_escalates_at_limit(log):
    levels = []
    for message in "abc":
        write_response(log, message)
        levels.append([alert.level for alert in replay_alerts(log, "budget", "[anti_drift.budget]\ntokens = 1000")])
    assert levels == [[], ["warning"], ["escalated"]]


def test_cost_uses_configured_prices_and_missing_price_is_reported(log):
    write_response(log, "a")
    config = "[anti_drift.budget]\ncost = 0.6\n"
    assert "has no price" in replay_alerts(log, "budget", config)[0].summary
    (alert,) = replay_alerts(log, "budget", config + 'prices."m*" = { input = 100, output = 100, cache_read = 0.5 }')
    assert "0.54 of 0.60" in alert.summary
