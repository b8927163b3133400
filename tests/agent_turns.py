"""Turns of an agent's conversation, as OpenAI's API writes them."""

import json


def called(name, arguments, result):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": content},
    ]


def user(text):
    return [{"role": "user", "content": text}]


ITEMS = [
    {"sku": "LMP-204", "name": "Lamp", "price": 40.5, "quantity": 2},
    {"sku": "RUG-771", "name": "Rug", "price": 1936, "quantity": 1},
]
RECORD = {"order_id": "W5517", "status": "processing", "delivery": "2025-06-09", "items": ITEMS}
ORDER = called("get_order", {"order_id": "W5517"}, RECORD)
