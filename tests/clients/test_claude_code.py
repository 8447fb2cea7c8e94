from antidrift.events import Prompt, Usage
from tests.clients.helpers import decode_log, filter_events


def test_usage_repeated_in_three_records_is_counted_once(log):
    for _ in range(3):
        log.write_message("part", message_id="same", usage={"input_tokens": 100, "output_tokens": 7})
    (usage,) = filter_events(decode_log(log), Usage)
    assert (usage.input, usage.output) == (100, 7)


def test_only_text_written_by_the_user_is_a_prompt(log):
    log.submit_prompt("<ide_opened_file>a.py</ide_opened_file>Explain this")
    log.submit_prompt("<task-notification>done</task-notification>")
    log.submit_prompt("Stop hook feedback: antidrift: no", isMeta=True)
    log.submit_prompt("<command-name>/model</command-name>")
    assert [prompt.text for prompt in filter_events(decode_log(log), Prompt)] == ["Fix the bug", "Explain this"]
