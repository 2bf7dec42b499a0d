"""An ACP agent that plays the messages in the file `script`, and notes all that it is sent in the file `heard`.

The script has the messages to send for each method. One with no method is the answer, and a request is waited for.
"""

import json
import os
import sys

with open("script") as file:
    SCRIPT = json.load(file)


def hear():
    line = sys.stdin.readline() or sys.exit()
    with open(os.environ["HEARD"], "a") as heard:
        heard.write(line)
    return json.loads(line)


print("a banner that is no message", flush=True)
while request := hear():
    for message in SCRIPT[request["method"]]:
        if "shell" in message:
            os.system(message["shell"])
            continue
        answer = {} if "method" in message else {"id": request["id"]}
        print(json.dumps({"jsonrpc": "2.0", **answer, **message}), flush=True)
        if "method" in message and "id" in message:
            hear()
