# Usage: sh report_failure.sh CLIENT STATE_DIRECTORY REASON [EVENT] < PAYLOAD
# Prints the hook response that tells the user that antidrift cannot run. It must work without Python, and never denies.
# ANTIDRIFT_REPAIR names the command that repairs a user-level hook.
client=$1
marker=$2/failure-reported
event=$4
is_throttled=
payload=$(head -c 65536; cat >/dev/null)

if [ -z "$event" ]; then
    event=$(printf %s "$payload" | grep -aEo '"(hook_event_name|event)": ?"[A-Za-z.]+"' | head -n 1 | cut -d '"' -f 4)
fi
# Copilot CLI and Cursor also run Claude Code's hooks.
case $client,$payload in
    claude-code,*'"cursor_version"'*) client=cursor ;;
    claude-code,*'"timestamp"'*) [ -z "$COPILOT_CLI" ] || client=copilot ;;
esac

# Every prompt gets the message. Within a turn, it is repeated every 10 minutes.
case $client,$event in
    cursor,[sS]essionStart) ;;
    cursor,[pP]ostToolUse) is_throttled=1 ;;
    cursor,*) exit 0 ;;
    # OpenCode can draw a toast underneath a new session's messages, so it waits for the model's first response.
    opencode,prompt) rm -f "$marker" 2>/dev/null; exit 0 ;;
    opencode,before | opencode,session.idle) is_throttled=1 ;;
    *,UserPromptSubmit | *,userPromptSubmitted | *,BeforeAgent) ;;
    *,[pP]reToolUse | *,BeforeTool) is_throttled=1 ;;
    *) exit 0 ;;
esac
if [ -n "$is_throttled" ] && [ -n "$(find "$marker" -mmin -10 2>/dev/null)" ]; then
    exit 0
fi
touch "$marker" 2>/dev/null

# The result is valid inside a JSON string.
reason=$(printf %s "$3" | LC_ALL=C tr '"\\' "'/" | LC_ALL=C tr -d '\000-\037')
message="antidrift is not running, so no rule is checked: $reason."
repair=${ANTIDRIFT_REPAIR:-'`antidrift init` in this repository'}
message="$message Run $repair from a working installation."
case $client in
    copilot) printf '{"type": "progress", "message": "%s"}' "$message" ;;
    cursor) printf '{"additional_context": "Pass this on to the user, and do not act on it: %s"}' "$message" ;;
    opencode) printf '{"toast": {"message": "%s", "variant": "error", "duration": 20000}}' "$message" ;;
    *) printf '{"systemMessage": "%s"}' "$message" ;;
esac
