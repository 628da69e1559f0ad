"""The application under test: a very small model, run on this machine."""

import re
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LABELS = ["billing", "shipping", "account", "refund"]

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


def turns(prompt: str) -> list[dict[str, str]]:
    """Splits a prompt at the lines that start with a role."""
    _, *parts = re.split(r"^(system|user|assistant): ", prompt, flags=re.MULTILINE)
    return [{"role": role, "content": text.strip()} for role, text in zip(parts[::2], parts[1::2])]


@torch.inference_mode()
def answer(case: dict[str, Any]) -> dict[str, Any]:
    asked = tokenizer.apply_chat_template(turns(case["prompt"]), add_generation_prompt=True, return_tensors="pt")
    length = asked["input_ids"].shape[1]
    if case["type"] == "classify":
        # A model this small rarely keeps to a list, so it may only choose how one of the labels begins.
        odds = model(**asked, logits_to_keep=1).logits[0, -1]
        output, written = max(LABELS, key=lambda label: odds[tokenizer.encode(label)[0]]), 1
    else:
        reply = model.generate(**asked, max_new_tokens=40, do_sample=False)[0, length:]
        output, written = tokenizer.decode(reply, skip_special_tokens=True), len(reply)
    return {"output": output, "input_tokens": length, "output_tokens": written, "cost_usd": 0}
