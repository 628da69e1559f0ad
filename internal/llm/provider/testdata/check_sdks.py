"""Makes calls through the providers' own SDKs, for sdk_test.go.

Each line of stdin names a call, and each line of stdout says what the SDK made of the reply.
The SDKs that can do so validate replies strictly against their own types.
"""

import base64
import functools
import json
import sys

import anthropic
import botocore.auth
import botocore.awsrequest
import botocore.config
import botocore.credentials
import botocore.exceptions
import botocore.session
import google.oauth2.credentials
import openai
from google import genai
from google.genai import types

# The request that fullRequest builds in Go.
SYSTEM, QUESTION, RESULT = "Be brief.", "What is in these?", "late"
PNG, PDF = b"\x89PNG", b"%PDF-1.7"
PARAMETERS = {"type": "object", "properties": {"order": {"type": "integer"}}}
SCHEMA = {"type": "object", "properties": {"reason": {"type": "string"}}}
ARGUMENTS = {"order": 7}
TOOL = {"name": "find", "description": "Find an order."}


def b64(data):
    return base64.b64encode(data).decode()


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def seen(text, calls, ending, input_tokens, cached, output_tokens):
    return {"text": text, "calls": calls, "ending": ending, "tokens": [input_tokens, cached, output_tokens]}


def openai_client(c):
    settings = {"api_key": c["key"], "max_retries": 0, "_strict_response_validation": True}
    if c["host"] == "azure" and c["api"] == "responses":
        return openai.AzureOpenAI(base_url=c["url"] + "/openai/v1", api_version="v1", **settings)
    # For chat and embeddings, Azure's own client knows only the older API. Microsoft says to use the plain one.
    return openai.OpenAI(base_url=c["url"] + ("/v1" if c["host"] == "openai" else "/openai/v1"), **settings)


def chat_request(c):
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": compact(ARGUMENTS)}}
    parts = [
        {"type": "text", "text": QUESTION},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + b64(PNG)}},
        {
            "type": "file",
            "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64," + b64(PDF)},
        },
    ]
    return {
        "model": c["model"],
        "messages": [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": parts},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": RESULT},
        ],
        "tools": [{"type": "function", "function": {**TOOL, "parameters": PARAMETERS}}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA},
        },
        "max_tokens": 77,
        "temperature": 0,
    }


def chat(c):
    completions = openai_client(c).chat.completions
    if not c["stream"]:
        return read_chat(completions.create(**chat_request(c)))
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for chunk in completions.create(**chat_request(c), stream=True, stream_options={"include_usage": True}):
        state.handle_chunk(chunk)
    return read_chat(state.get_final_completion())


def read_chat(reply):
    choice, usage = reply.choices[0], reply.usage
    calls = [[t.id, t.function.name, json.loads(t.function.arguments)] for t in choice.message.tool_calls]
    cached = usage.prompt_tokens_details.cached_tokens
    return seen(
        choice.message.content,
        calls,
        choice.finish_reason,
        usage.prompt_tokens,
        cached,
        usage.completion_tokens,
    )


def responses(c):
    parts = [
        {"type": "input_text", "text": QUESTION},
        {"type": "input_image", "image_url": "data:image/png;base64," + b64(PNG), "detail": "auto"},
        {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64," + b64(PDF)},
    ]
    request = {
        "model": c["model"],
        "instructions": SYSTEM,
        "input": [
            {"role": "user", "content": parts},
            {"type": "function_call", "call_id": "c1", "name": "find", "arguments": compact(ARGUMENTS)},
            {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ],
        "tools": [{"type": "function", **TOOL, "parameters": PARAMETERS, "strict": False}],
        "text": {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": SCHEMA}},
        "max_output_tokens": 77,
        "temperature": 0,
        "store": False,
    }
    if c["stream"]:
        with openai_client(c).responses.stream(**request) as stream:
            for event in stream:
                if event.type == "error":
                    raise openai.OpenAIError(event.message)
            reply = stream.get_final_response()
    else:
        reply = openai_client(c).responses.create(**request)
    calls = [[i.call_id, i.name, json.loads(i.arguments)] for i in reply.output if i.type == "function_call"]
    usage = reply.usage
    cached = usage.input_tokens_details.cached_tokens
    return seen(reply.output_text, calls, reply.status, usage.input_tokens, cached, usage.output_tokens)


def anthropic_client(c):
    settings = {"max_retries": 0, "_strict_response_validation": True}
    if c["host"] == "vertex":
        url = c["url"] + "/v1"
        return anthropic.AnthropicVertex(
            base_url=url, project_id="acme", region="us-east5", access_token=c["key"], **settings
        )
    # A temperature needs the older version, which Anthropic's migration guide says to ask for in this way.
    settings["default_headers"] = {"anthropic-version": "2023-06-01"}
    if c["host"] == "azure":
        return anthropic.AnthropicFoundry(base_url=c["url"] + "/anthropic", api_key=c["key"], **settings)
    return anthropic.Anthropic(base_url=c["url"], api_key=c["key"], **settings)


def messages_request(c):
    parts = [
        {"type": "text", "text": QUESTION},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": b64(PNG)}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": b64(PDF)}},
    ]
    return {
        "model": c["model"],
        "system": SYSTEM,
        "messages": [
            {"role": "user", "content": parts},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": ARGUMENTS}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": RESULT}]},
        ],
        "tools": [{**TOOL, "input_schema": PARAMETERS}],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
        "max_tokens": 77,
    }


def messages(c):
    api, extra = anthropic_client(c).messages, {"temperature": 0}
    if c["host"] == "vertex":
        extra["anthropic_version"] = "vertex-2023-10-16"
    if not c["stream"]:
        return read_message(api.create(**messages_request(c), extra_body=extra))
    with api.stream(**messages_request(c), extra_body=extra) as stream:
        return read_message(stream.get_final_message())


def read_message(reply):
    text = "".join(b.text for b in reply.content if b.type == "text")
    calls = [[b.id, b.name, b.input] for b in reply.content if b.type == "tool_use"]
    cached = reply.usage.cache_read_input_tokens
    return seen(
        text, calls, reply.stop_reason, reply.usage.input_tokens + cached, cached, reply.usage.output_tokens
    )


def google_client(c):
    if c["host"] == "vertex":
        return genai.Client(
            vertexai=True,
            project="acme",
            location="us-east5",
            credentials=google.oauth2.credentials.Credentials(c["key"]),
            http_options={"base_url": c["url"], "api_version": "v1"},
        )
    return genai.Client(api_key=c["key"], http_options={"base_url": c["url"], "api_version": "v1beta"})


def gemini(c):
    part = types.Part
    call = types.FunctionCall(id="c1", name="find", args=ARGUMENTS)
    result = types.FunctionResponse(id="c1", name="find", response={"output": RESULT})
    question = [
        part(text=QUESTION),
        part.from_bytes(data=PNG, mime_type="image/png"),
        part.from_bytes(data=PDF, mime_type="application/pdf"),
    ]
    request = {
        "model": c["model"],
        "contents": [
            types.Content(role="user", parts=question),
            types.Content(
                role="model",
                parts=[part(function_call=call, thought_signature="skip_thought_signature_validator")],
            ),
            types.Content(role="user", parts=[part(function_response=result)]),
        ],
        "config": types.GenerateContentConfig(
            system_instruction=types.Content(parts=[part(text=SYSTEM)]),
            tools=[
                types.Tool(
                    function_declarations=[
                        types.FunctionDeclaration(**TOOL, parameters_json_schema=PARAMETERS)
                    ]
                )
            ],
            response_mime_type="application/json",
            response_json_schema=SCHEMA,
            max_output_tokens=77,
            temperature=0,
        ),
    }
    with google_client(c) as client:
        if c["stream"]:
            chunks = list(client.models.generate_content_stream(**request))
        else:
            chunks = [client.models.generate_content(**request)]
    parts = [p for chunk in chunks for p in chunk.candidates[0].content.parts]
    text = "".join(p.text for p in parts if p.text and not p.thought)
    calls = [
        [p.function_call.id, p.function_call.name, p.function_call.args] for p in parts if p.function_call
    ]
    usage, ending = chunks[-1].usage_metadata, chunks[-1].candidates[0].finish_reason.value
    output_tokens = usage.candidates_token_count + usage.thoughts_token_count
    return seen(
        text, calls, ending, usage.prompt_token_count, usage.cached_content_token_count, output_tokens
    )


@functools.cache
def bedrock_client(url, key):
    return botocore.session.get_session().create_client(
        "bedrock-runtime",
        region_name="us-east-1",
        endpoint_url=url,
        aws_access_key_id="AKIDTEST",
        aws_secret_access_key=key,
        aws_session_token="session-token",
        config=botocore.config.Config(retries={"total_max_attempts": 1}),
    )


def converse(c):
    question = [
        {"text": QUESTION},
        {"image": {"format": "png", "source": {"bytes": PNG}}},
        {"document": {"format": "pdf", "name": "document 1", "source": {"bytes": PDF}}},
    ]
    structure = {"jsonSchema": {"name": "reply", "schema": compact(SCHEMA)}}
    request = {
        "modelId": c["model"],
        "system": [{"text": SYSTEM}],
        "messages": [
            {"role": "user", "content": question},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "c1", "name": "find", "input": ARGUMENTS}}],
            },
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": RESULT}]}}]},
        ],
        "toolConfig": {"tools": [{"toolSpec": {**TOOL, "inputSchema": {"json": PARAMETERS}}}]},
        "outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}},
        "inferenceConfig": {"maxTokens": 77, "temperature": 0},
    }
    client = bedrock_client(c["url"], c["key"])
    if c["stream"]:
        events = list(client.converse_stream(**request)["stream"])
        deltas = [e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e]
        (use,) = [e["contentBlockStart"]["start"]["toolUse"] for e in events if "contentBlockStart" in e]
        use["input"] = json.loads("".join(d["toolUse"]["input"] for d in deltas if "toolUse" in d))
        blocks = [{"text": "".join(d.get("text", "") for d in deltas)}, {"toolUse": use}]
        reply = events[-2]["messageStop"] | events[-1]["metadata"]
    else:
        reply = client.converse(**request)
        blocks = reply["output"]["message"]["content"]
    calls = [[b["toolUse"][key] for key in ("toolUseId", "name", "input")] for b in blocks if "toolUse" in b]
    text, usage = "".join(b.get("text", "") for b in blocks), reply["usage"]
    cached = usage["cacheReadInputTokens"]
    return seen(
        text, calls, reply["stopReason"], usage["inputTokens"] + cached, cached, usage["outputTokens"]
    )


def ask(c):
    protocols = {
        "openai": chat,
        "responses": responses,
        "anthropic": messages,
        "google": gemini,
        "converse": converse,
    }
    return protocols[c["api"]](c)


def follow_up(c):
    """Asks, and then asks again with the reply added as each SDK's own documents add it."""
    model, question = c["model"], {"role": "user", "content": QUESTION}
    if c["api"] == "anthropic":
        api, request = anthropic_client(c).messages, {"model": model, "max_tokens": 77}
        with api.stream(messages=[question], **request) as stream:
            content = [b.to_dict(exclude_none=True) for b in stream.get_final_message().content]
        api.create(messages=[question, {"role": "assistant", "content": content}], **request)
    elif c["api"] == "responses":
        api = openai_client(c).responses
        api.create(model=model, input=[question, *api.create(model=model, input=[question]).output])
    elif c["api"] == "google":
        with google_client(c) as client:
            session = client.chats.create(model=model)
            session.send_message(QUESTION)
            session.send_message(RESULT)
    elif c["api"] == "converse":
        client = bedrock_client(c["url"], c["key"])
        question["content"] = [{"text": QUESTION}]
        reply = client.converse(modelId=model, messages=[question])
        client.converse(modelId=model, messages=[question, reply["output"]["message"]])
    else:
        api = openai_client(c).chat.completions
        reply = api.create(model=model, messages=[question])
        api.create(model=model, messages=[question, reply.choices[0].message])


def fail(c):
    """Returns the message of the error that the SDK raises."""
    try:
        ask(c)
    except (
        openai.OpenAIError,
        anthropic.APIError,
        genai.errors.APIError,
        botocore.exceptions.ClientError,
    ) as error:
        return str(error)
    return "no error"


def embed(c):
    if c["api"] == "google":
        with google_client(c) as client:
            return client.models.embed_content(model=c["model"], contents=QUESTION).embeddings[0].values
    if c["api"] == "converse":
        body = compact({"inputText": QUESTION})
        client = bedrock_client(c["url"], c["key"])
        reply = client.invoke_model(modelId=c["model"], body=body, contentType="application/json")
        return json.load(reply["body"])["embedding"]
    return (
        openai_client(c)
        .embeddings.create(model=c["model"], input=[QUESTION], encoding_format="float")
        .data[0]
        .embedding
    )


def batch(c):
    if c["api"] == "anthropic":
        batches = anthropic_client(c).messages.batches
        started = batches.create(
            requests=[{"custom_id": c["id"], "params": messages_request(c) | {"temperature": 0}}]
        )
        assert batches.retrieve(started.id).processing_status == "ended"
        (row,) = batches.results(started.id)
        return read_message(row.result.message)
    client, endpoint = openai_client(c), "/v1/chat/completions"
    line = compact({"custom_id": c["id"], "method": "POST", "url": endpoint, "body": chat_request(c)})
    file = client.files.create(file=("assay.jsonl", line.encode()), purpose="batch")
    started = client.batches.create(input_file_id=file.id, endpoint=endpoint, completion_window="24h")
    row = client.files.content(client.batches.retrieve(started.id).output_file_id).json()
    return read_chat(openai.types.chat.ChatCompletion.model_validate(row["response"]["body"]))


def sign(c):
    """Returns the signature that botocore gives a request which assay has sent."""
    request = botocore.awsrequest.AWSRequest("POST", c["url"] + c["path"], c["headers"], c["body"].encode())
    request.context["timestamp"] = c["headers"]["x-amz-date"]
    auth = botocore.auth.SigV4Auth(
        botocore.credentials.Credentials("AKIDTEST", c["key"]), "bedrock", "us-east-1"
    )
    return auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)


for line in sys.stdin:
    call = json.loads(line)
    try:
        actions = {f.__name__: f for f in (ask, follow_up, fail, embed, batch, sign)}
        outcome = {"result": actions[call["do"]](call)}
    except Exception as error:  # the test reports it, and goes on to the next call
        outcome = {"error": repr(error) + " from " + repr(error.__cause__)}
    print(json.dumps(outcome), flush=True)
