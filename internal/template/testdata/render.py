"""Renders templates with Jinja2, changed only in how values print, as docs/reference/templates.md describes.

Reads {"case": ..., "templates": [...]} and writes one {"text": ...} or {"error": ...} for each template.
"""

import json
import sys
import warnings

import jinja2


class Written(float):
    """A number of the case, which prints as it was written."""

    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


class CaseList(list):
    def __str__(self):
        return to_json(self)

    def __getitem__(self, key):
        item = super().__getitem__(key)
        return CaseList(item) if isinstance(key, slice) else item


class CaseMap(dict):
    def __str__(self):
        return to_json(self)


def of_case(value):
    if isinstance(value, list):
        return CaseList(map(of_case, value))
    if isinstance(value, dict):
        return CaseMap((key, of_case(entry)) for key, entry in value.items())
    return value


def to_json(value):
    if isinstance(value, Written):
        return value.text
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(to_json, value)) + "]"
    if isinstance(value, dict):
        entries = {key if isinstance(key, str) else to_json(key): entry for key, entry in value.items()}
        return "{" + ",".join(to_json(key) + ":" + to_json(entries[key]) for key in sorted(entries)) + "}"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def printed(value):
    return to_json(value) if isinstance(value, (bool, list, tuple, dict)) else value


def main():
    warnings.simplefilter("ignore")
    extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    environment = jinja2.Environment(keep_trailing_newline=True, finalize=printed, extensions=extensions)
    request = json.load(sys.stdin.buffer, parse_float=Written)
    results = []
    for text in request["templates"]:
        try:
            results.append({"text": environment.from_string(text).render(of_case(request["case"]))})
        except Exception as error:
            results.append({"error": repr(error)})
    json.dump(results, sys.stdout)


main()
