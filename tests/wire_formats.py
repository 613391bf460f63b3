"""Streamed replies in the three formats that agent CLIs speak, for the fake provider."""

import itertools
import json

from tests.fake_provider import Raw, tool_call_after

_IDS = itertools.count()


def tool_results(request):
    """The text of each, oldest first."""

    def text(content):
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)

    if "input" in request:
        return [text(i["output"]) for i in request["input"] if "output" in i]
    results = []
    for message in request["messages"]:
        if message["role"] == "tool":
            results.append(text(message["content"]))
        elif isinstance(message["content"], list):
            blocks = [block for block in message["content"] if block["type"] == "tool_result"]
            results += [text(block["content"]) for block in blocks]
    return results


def next_call(request):
    call = tool_call_after("".join(tool_results(request)[-1:]))
    return call and (f"mcp__club__{call[0]}", call[1])


def streamed(request, call, served):
    """A tool call, or for None some words. Adds (input, cached, output) tokens to `served`."""
    number = next(_IDS)
    sent = len(json.dumps(request.get("input") or request["messages"])) // 4
    served.append(tokens := (sent, sent // 2, 20 + number % 7))
    path = request["path"].partition("?")[0].rpartition("/")[2]
    write = {"messages": _messages, "responses": _responses, "completions": _completions}[path]
    body = ""
    for event in write(request["model"], f"id{number}", call, *tokens):
        body += f"event: {event['type']}\n" if "type" in event else ""
        body += f"data: {json.dumps(event)}\n\n"
    body += "data: [DONE]\n\n" * (path == "completions")
    return Raw(200, body.encode(), {"Content-Type": "text/event-stream"})


def _messages(model, key, call, sent, cached, received):
    usage = {"input_tokens": sent - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": key, "type": "message", "role": "assistant", "model": model, "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield {"type": "message_start", "message": message | {"usage": usage, "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": received}}
    yield {"type": "message_stop"}


def _responses(model, key, call, sent, cached, received):
    item = {"type": "message", "id": f"msg_{key}", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": "Done."}]
    if call:
        namespace, _, name = call[0].rpartition("__")
        item = {"type": "function_call", "call_id": f"call_{key}", "name": name}
        item |= {"arguments": json.dumps(call[1])} | ({"namespace": namespace} if namespace else {})
    usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
    usage["input_tokens_details"] = {"cached_tokens": cached}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    yield {"type": "response.created", "response": {"id": key}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": key, "model": model, "usage": usage}}


def _completions(model, key, call, sent, cached, received):
    delta = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": f"call_{key}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool]}
    usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    chunk = {"id": key, "object": "chat.completion.chunk", "created": 0, "model": model}
    reason = "tool_calls" if call else "stop"
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
