# Usage: sh hook.sh CLIENT [EVENT] < PAYLOAD
# Passes a hook event to the installed package. Without the package, it says so at each prompt, and never denies.
program=antidrift
# A desktop client's PATH may lack the directory in which pipx and uv put programs.
command -v antidrift >/dev/null || program=$HOME/.local/bin/antidrift
"$program" plugin-hook "$@" 2>/dev/null && exit 0

payload=$(head -c 65536; cat >/dev/null)
message='The antidrift plugin cannot run the `antidrift` command, so nothing is watched and no rule is checked.'
message="$message"' Install the antidrift-monitor package: run `pipx install .` in a clone of its repository.'
if [ "$2" = userPromptSubmitted ]; then
    printf '{"type": "progress", "message": "%s"}' "$message"
elif printf %s "$payload" | grep -aEq '"hook_event_name": ?"UserPromptSubmit"'; then
    printf '{"systemMessage": "%s"}' "$message"
fi
exit 0
