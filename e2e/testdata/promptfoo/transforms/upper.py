def get_transform(output, context):
    return output.upper() + " " + context["vars"]["text"]
