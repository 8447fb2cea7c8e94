"""An MCP server on stdin and stdout. It appends the name of each called tool to the file in its first argument."""

import json
import sys

INPUT_SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}, "path": {"type": "string"}}}
TOOL_NAMES = ("close_ticket", "close_ticket_draft", "launch", "save")


def handle_request(method, parameters):
    if method == "initialize":
        server_info = {"name": "test", "version": "1"}
        version = parameters["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server_info}
    if method == "tools/list":
        return {"tools": [{"name": name, "description": name, "inputSchema": INPUT_SCHEMA} for name in TOOL_NAMES]}
    if method == "tools/call":
        with open(sys.argv[1], "a") as stream:
            print(parameters["name"], file=stream)
        return {"content": [{"type": "text", "text": "done"}]}
    return None


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        result = handle_request(request["method"], request.get("params"))
        response = {"result": result}
        if result is None:
            response = {"error": {"code": -32601, "message": "unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
