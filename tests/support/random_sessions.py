"""Generates random sessions that are reproducible from a seed."""

from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT


def write_random_steps(rng, log):
    """Append steps chosen by `rng` to `log` without end, and yield after each one."""

    def repeat_command():
        for _ in range(5):
            log.run_command("cat state", "same")

    def start_next_turn():
        log.end_turn("All tests pass.")
        log.submit_prompt("Go on")

    steps = [
        lambda: log.run_command("pytest", FAILING_OUTPUT, 1),
        lambda: log.run_command("pytest | tail", FAILING_OUTPUT),
        lambda: log.run_command("pytest", PASSING_OUTPUT),
        lambda: log.run_command(f"make part{rng.randrange(2)}", "make: *** Error 1", 2),
        lambda: log.run_command("grep x y", "", 1),
        repeat_command,
        lambda: log.read_file("a.py"),
        lambda: log.write_message("CHECKPOINT [step 5]:\nOn track: YES"),
        start_next_turn,
    ]
    log.submit_prompt("Fix it")
    while True:
        write_step = rng.choice(steps)
        yield write_step()


def summarize_alerts(alerts):
    """Return the fields of each alert document that do not depend on when it was processed."""
    return [(alert["kind"], alert["level"], alert["state"], alert["summary"], alert["calls"]) for alert in alerts]
