from antidrift.outputs.notify.channels import build_desktop_command


def test_desktop_command_escapes_its_text():
    text = '" & (do shell script "id") <a href=x>\\n'
    *script, title, body = build_desktop_command("antidrift: loop", text, is_urgent=False, platform="darwin")
    assert (title, body) == ("antidrift: loop", text)
    assert "do shell" not in "".join(script)
    linux_command = build_desktop_command("antidrift: loop", text, is_urgent=True, platform="linux")
    assert linux_command[-3:] == ["--", "antidrift: loop", '" &amp; (do shell script "id") &lt;a href=x&gt;\\\\n']
