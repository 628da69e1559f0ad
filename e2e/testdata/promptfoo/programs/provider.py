def call_api(prompt, options, context):
    place = context["vars"]["place"]
    if place == "data":
        return {"output": {"place": place}}
    return {"output": f"{prompt}{options['config']['sign']} ({place})", "tokenUsage": {"prompt": 3, "completion": 4}}


async def shout(prompt, options, context):
    return {"output": prompt.upper() + options["config"]["sign"]}
