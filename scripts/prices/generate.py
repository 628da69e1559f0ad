"""Writes the catalog's tables of prices and retirement dates, and their licences. `make prices` runs it.

genai-prices matches many names by prefix or substring, which would give a new model its older sibling's
price. The table holds whole names only: those that genai-prices spells out, and those of LiteLLM's that
genai-prices matches and prices as LiteLLM does.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from datetime import date, datetime, time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices import types
from genai_prices.data import providers

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {provider.id: provider for provider in providers}

# For each of assay's providers: its id in genai-prices, then those whose models it resells at their own prices.
PRICED = {
    "anthropic": ["anthropic"],
    "azure": ["azure", "openai", "anthropic"],
    "bedrock": ["aws"],
    "cerebras": ["cerebras"],
    "deepseek": ["deepseek"],
    "fireworks": ["fireworks"],
    "google": ["google"],
    "groq": ["groq"],
    "mistral": ["mistral"],
    "moonshot": ["moonshotai"],
    "openai": ["openai"],
    "openrouter": ["openrouter"],
    "perplexity": ["perplexity"],
    "together": ["together"],
    "vertex": ["google", "anthropic"],
    "xai": ["x-ai"],
}
# genai-prices also lists spellings that these providers' APIs do not take.
VALID_NAMES = {
    "bedrock": r"(global\.)?[a-z0-9]+\.[a-z].*",
    "cerebras": r"[^/:]+",
    "google": r"gem(ini|ma)-.*",
    "openrouter": r".+/.+",
}
# assay's names for LiteLLM's providers, where they differ.
LITELLM_PROVIDERS = {
    "azure_ai": "azure",
    "bedrock_converse": "bedrock",
    "bedrock_mantle": "bedrock",
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "together_ai": "together",
    "vertex_ai": "vertex",
}
# Dates that LiteLLM lacks. Anthropic promises the default judge until this day, and may keep it longer.
EARLIEST_RETIREMENTS = {("anthropic", "claude-opus-4-6"): "2027-02-05"}

RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
# assay has one count of output tokens, so it cannot price a model that charges for several kinds.
OTHER_OUTPUTS = re.compile(r"output_\w+_mtok")
BATCH = {"processing": "batch"}
# No model has this date, so only a rule for any date matches it.
ANY_DATE = ("-20991231", "-2099-12-31", "@20991231")


def litellm_models() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yields the provider, name and entry of each of LiteLLM's text models."""
    path = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    for key, entry in json.loads(Path(path).read_text(encoding="utf-8")).items():
        source = entry.get("litellm_provider", "").partition("-")[0]
        provider = LITELLM_PROVIDERS.get(source, source)
        name = key.removeprefix(source + "/").lower()
        of_one_region = provider in ("azure", "bedrock") and "/" in name
        if entry.get("mode") in ("chat", "responses", "embedding") and not of_one_region:
            yield provider, name, entry


def spelled_out(match: types.MatchLogic) -> Iterator[str]:
    if isinstance(match, (types.ClauseOr, types.ClauseAnd)):
        for clause in match.or_ if isinstance(match, types.ClauseOr) else match.and_:
            yield from spelled_out(clause)
    elif not isinstance(match, types.ClauseRegex):
        (text,) = vars(match).values()
        yield text.lower().strip("/-@")


def conditions(model: types.ModelInfo) -> list[types.ConditionalPrice]:
    return model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]


def rate(price: Any, input_tokens: int) -> float | int | None:
    if isinstance(price, types.TieredPrices):
        price = ([price.base] + [tier.price for tier in price.tiers if input_tokens > tier.start])[-1]
    return None if price is None else int(price) if price == int(price) else float(price)


def tiers(price: types.ModelPrice) -> list[list[float | int | None]]:
    """Returns rows of: the input tokens above which it applies, then RATES."""
    rates = [getattr(price, key) for key in RATES]
    starts = {tier.start for r in rates if isinstance(r, types.TieredPrices) for tier in r.tiers}
    rows = [[start] + [rate(r, start + 1) for r in rates] for start in sorted(starts | {0})]
    for row in rows:
        row[1:3] = row[1] or 0, row[2] or 0
        while row[-1] is None:
            row.pop()
    return rows


def period(price: types.ModelPrice) -> dict[str, Any]:
    fee = {"call": float(price.requests_kcount / 1000)} if price.requests_kcount else {}
    return {"live": tiers(price), **fee}


def schedule(model: types.ModelInfo, resold: bool) -> list[dict[str, Any]]:
    """Returns a model's periods. The last one that is in force applies."""
    daily = [c for c in conditions(model) if isinstance(c.constraint, types.TimeOfDateConstraint)]
    dated = [c for c in conditions(model) if c not in daily]
    variants = [] if resold else [v for v in model.price_variants or () if v.when == BATCH]
    if conditions(model) != dated + daily or daily and variants:
        raise ValueError(f"the table cannot hold the conditions of {model.id}")
    all_day = types.ModelInfo(model.id, model.match, prices=dated, price_variants=variants)
    periods = []
    for start in sorted({date.min} | {c.constraint.start_date for c in dated + variants if c.constraint}):
        when = datetime.combine(start, time())
        live, batch = all_day.get_prices(when), all_day.get_prices(when, BATCH)
        since = {"from": start.isoformat()} if periods else {}
        periods.append({**since, **period(live), **({"batch": tiers(batch)} if batch != live else {})})
    for c in daily:
        ends = (c.constraint.start_time, c.constraint.end_time)
        if any(end.utcoffset() for end in ends):
            raise ValueError(f"the hours of {model.id} are not in UTC")
        periods.append({"minutes": [end.hour * 60 + end.minute for end in ends], **period(c.prices)})
    return periods


def priced_by_token(provider: str, model: types.ModelInfo) -> bool:
    # genai-prices gives no rates both to free models and to those whose price it does not know.
    free = provider == "openrouter" and model.id.endswith(":free") or provider == "google" and "gemma" in model.id
    for c in conditions(model):
        keys = [key for key, value in vars(c.prices).items() if value is not None]
        if any(map(OTHER_OUTPUTS.fullmatch, keys)) or not ("input_mtok" in keys or free and not keys):
            return False
    return True


def agrees(entry: dict[str, Any], model: types.ModelInfo) -> bool:
    theirs = [entry.get(key) or 0 for key in ("input_cost_per_token", "output_cost_per_token")]
    return any(
        all(math.isclose(a * 1e6, b) for a, b in zip(theirs, tiers(c.prices)[0][1:3])) for c in conditions(model)
    )


def table_name(provider: str, name: str) -> str:
    """Shortens a Bedrock id as priceName in pricelist.go does."""
    if provider != "bedrock":
        return name
    return re.sub(r"^(us|eu|apac|au|jp|ca|in)\.|-v1(:0)?$", "", name)


def price_rows(provider: str, ids: list[str], litellm: dict[str, dict[str, Any]]) -> Iterator[tuple[list[str], Any]]:
    seller = SOURCES[ids[0]]
    spellings = {
        (name, id(model))
        for source in ids
        for model in SOURCES[source].models
        for name in (model.id.lower().removeprefix("regional."), *spelled_out(model.match))
    }
    owners: dict[str, types.ModelInfo] = {}
    for name in sorted({name for name, _ in spellings} | set(litellm)):
        model = seller.find_model(name, all_providers=providers)
        short = table_name(provider, name)
        if not model or not re.fullmatch(VALID_NAMES.get(provider, r"\S+"), short):
            continue
        spelled = (name, id(model)) in spellings
        if not priced_by_token(provider, model) or not (spelled or name in litellm and agrees(litellm[name], model)):
            continue
        if owners.setdefault(short, model) is not model:
            raise ValueError(f"{provider}/{short} would be both {model.id} and {owners[short].id}")
        undated = spelled and not re.search(r"\d{4}|\d\d-\d\d|latest|:", short)
        if undated and any(seller.find_model(short + day, all_providers=providers) is model for day in ANY_DATE):
            owners.setdefault(short + "-DATE", model)
    for model in {id(model): model for model in owners.values()}.values():
        resold = not any(model is own for own in seller.models)
        yield sorted(name for name, owner in owners.items() if owner is model), schedule(model, resold)


def prices() -> Iterator[tuple[str, list[str], Any]]:
    litellm = list(litellm_models())
    for provider, ids in PRICED.items():
        entries = {name: entry for owner, name, entry in litellm if owner == provider}
        for names, periods in price_rows(provider, ids, entries):
            yield provider, names, periods


def retirements() -> Iterator[tuple[str, list[str], Any]]:
    dates = {key: {"date": day, "or_later": True} for key, day in EARLIEST_RETIREMENTS.items()}
    stated: dict[tuple[str, str], str] = {}
    for provider, name, entry in litellm_models():
        if (provider in PRICED or provider in ("hyperbolic", "nebius", "sambanova")) and "deprecation_date" in entry:
            day = date.fromisoformat(entry["deprecation_date"]).isoformat()
            stated[provider, name] = min(day, stated.get((provider, name), day))
    dates.update({key: {"date": day} for key, day in stated.items()})
    for (provider, name), value in dates.items():
        yield provider, [name], value


def write(file: str, package: str, rows: Iterator[tuple[str, list[str], Any]]) -> None:
    source = distribution(package)
    licence = f"licenses/{package}.txt"
    (ROOT / licence).parent.mkdir(exist_ok=True)
    (ROOT / licence).write_text(source.read_text("licenses/LICENSE"), encoding="utf-8")
    lines = [f"# {package} {source.version}", f"# Generated by make prices. The data's licence is in {licence}."]
    lines += sorted(f"{p}\t{' '.join(names)}\t{json.dumps(value, separators=(',', ':'))}" for p, names, value in rows)
    (ROOT / "internal/llm/catalog" / file).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write("prices.tsv", "genai-prices", prices())
    write("retirements.tsv", "litellm", retirements())
