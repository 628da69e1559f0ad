def get_assert(output, context):
    brief = len(output.split()) <= context["vars"]["most"]
    return {"pass": brief, "score": float(brief), "reason": "counted the words"}
