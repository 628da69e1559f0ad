// Calls the user's JavaScript functions for assay: one JSON request a line, one reply a line.
(() => {
  const fs = require("node:fs");
  const net = require("node:net");
  const { createRequire } = require("node:module");
  const { dirname, join } = require("node:path");
  const { pathToFileURL } = require("node:url");
  const { inspect } = require("node:util");

  const MARKER = "\x1eassay ";
  const FRAMES = 8;
  const MESSAGE = 2000;
  const MAX_OUTPUT = 16 << 20;
  const AsyncFunction = (async () => {}).constructor;
  const { parse, stringify } = JSON;

  // Node has no dup2, but a file takes the lowest free descriptor. That moves the protocol to
  // private ones, so neither console.log nor an addon nor a child can touch it.
  function takeDescriptors() {
    let input, output, log;
    try {
      input = fs.openSync("/dev/fd/0", fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      output = fs.openSync("/dev/fd/1", fs.constants.O_WRONLY);
      log = fs.openSync("/dev/fd/2", fs.constants.O_WRONLY);
    } catch {
      // Windows has no /dev/fd; there the marker alone sets the replies apart from a child's prints.
      const stdout = process.stdout;
      Object.defineProperty(process, "stdout", { value: process.stderr });
      return [process.stdin, stdout];
    }
    fs.closeSync(log);
    fs.closeSync(0);
    fs.openSync("/dev/null", "r");
    fs.closeSync(1);
    fs.openSync("/dev/fd/2", fs.constants.O_WRONLY);
    return [new net.Socket({ fd: input, writable: false }), new net.Socket({ fd: output, readable: false })];
  }

  // Makes a function of an expression, or of statements. With no return, the last statement is the result.
  function inline(code, params) {
    const body = code.trim().replace(/[;\s]+$/, "");
    const make = (source) => new AsyncFunction("require", ...params, source).bind(null, createRequire(join(process.cwd(), "code.js")));
    const starts = [0, ...[...body.matchAll(/;/g)].map((semicolon) => semicolon.index + 1).reverse()];
    for (const start of starts) {
      try {
        return make(`${body.slice(0, start)} return (${body.slice(start)}\n)`);
      } catch {
        // What follows this point is not an expression.
      }
    }
    return make(body);
  }

  // Returns a package as the user's file would get it, or undefined if their project does not have it.
  function projectPackage(file, name) {
    const load = createRequire(file);
    try {
      load.resolve(name);
    } catch {
      return undefined;
    }
    return load(name);
  }

  let hasTsx = false;
  async function importFile(file) {
    if (!/\.([cm]?ts|tsx)$/.test(file)) return import(pathToFileURL(file).href);
    if (!hasTsx && projectPackage(file, "tsx/package.json")) {
      hasTsx = true;
      // tsx would look for tsconfig.json from the working folder, which is the suite's.
      for (let dir = dirname(file); !process.env.TSX_TSCONFIG_PATH && dir !== dirname(dir); dir = dirname(dir)) {
        if (fs.existsSync(join(dir, "tsconfig.json"))) process.env.TSX_TSCONFIG_PATH = join(dir, "tsconfig.json");
      }
      await import(pathToFileURL(createRequire(file).resolve("tsx")).href);
    }
    try {
      return await import(pathToFileURL(file).href);
    } catch (error) {
      const how = "run npm install --save-dev tsx in your project";
      if (hasTsx) throw error;
      if (error.code === "ERR_UNKNOWN_FILE_EXTENSION") {
        throw new Error(`Node ${process.versions.node} cannot run TypeScript; ${how}, or use Node 22.18 or later`);
      }
      if (error.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX" || error.code === "ERR_MODULE_NOT_FOUND") {
        throw new Error(`${error.message}; Node only strips types, so for enums, path aliases or imports with no extension, ${how}`);
      }
      throw error;
    }
  }

  async function exported(file, name, providerOptions) {
    let loaded = await importFile(file);
    if (loaded.default?.__esModule) loaded = loaded.default; // an ES module that was compiled to CommonJS
    let owner = name && !(name in loaded) ? loaded.default : loaded;
    let found = owner?.[name ?? "default"];
    if (providerOptions) {
      // A class may get its callApi only when it is constructed.
      if (found?.prototype?.callApi || /^class\b/.test(found)) found = new found(providerOptions);
      if (found?.callApi) [owner, found] = [found, found.callApi];
    }
    if (typeof found !== "function") {
      throw new TypeError(`${file} exports no function named ${name ?? "default"}`);
    }
    return found.bind(owner);
  }

  const known = new Map();
  async function find({ file, name, code, params, provider_options }) {
    const key = code ?? `${file}:${name}`;
    if (!known.has(key)) {
      if (known.size >= 1024) known.clear();
      known.set(key, code === undefined ? await exported(file, name, provider_options) : inline(code, params));
    }
    return known.get(key);
  }

  function describe(error) {
    const lines = (error?.stack ?? inspect(error)).toString().split("\n");
    const isFrame = (line) => /^\s+at /.test(line);
    let message = lines.filter((line) => !isFrame(line)).join("\n");
    if (message.length > MESSAGE) message = message.slice(0, Math.max(0, message.lastIndexOf(" ", MESSAGE))) + " ...";
    const frames = lines.filter((line) => isFrame(line) && !/\[eval\]|node:internal|<anonymous>\)$/.test(line));
    return [message, ...frames.slice(0, FRAMES)].join("\n");
  }

  // JSON would write a stream, a Map or a Response as {}, which would then be scored as the answer.
  function plain(_key, value) {
    const kind = value?.[Symbol.toStringTag] ?? (value?.[Symbol.asyncIterator] && "stream");
    if (kind && typeof value === "object") throw new TypeError(`the function returned a value of type ${kind}, which is not JSON`);
    return value;
  }

  // Runs a generator or a stream to its end.
  async function collect(stream, began) {
    const reply = { pieces: [] };
    const decoder = new TextDecoder();
    let size = 0;
    for await (let piece of stream) {
      if (piece instanceof Uint8Array) piece = decoder.decode(piece, { stream: true });
      if (typeof piece === "string" ? piece : piece?.output) reply.first_piece_ms ??= performance.now() - began;
      const text = stringify(piece ?? null, plain);
      if ((size += text.length) > MAX_OUTPUT) throw new RangeError("the output is larger than 16 MiB");
      reply.pieces.push(parse(text)); // a copy, since a generator may yield one object again and again
    }
    return reply;
  }

  async function call(found, { args, keywords, positional, stream }) {
    const began = performance.now();
    const value = await found(...args, ...(positional ?? []).map((name) => keywords[name]));
    const streams = stream && (value?.[Symbol.asyncIterator] || value?.[Symbol.toStringTag] === "Generator");
    return streams ? collect(value, began) : { value: value ?? null };
  }

  // Makes the request's traceparent OpenTelemetry's active context, and then has the application's SDK export what it holds.
  async function tracedCall(found, request) {
    const api = request.traceparent && projectPackage(request.file, "@opentelemetry/api");
    if (!api) return call(found, request);
    const [, traceId, spanId] = request.traceparent.split("-");
    const parent = api.trace.setSpanContext(api.ROOT_CONTEXT, { traceId, spanId, traceFlags: api.TraceFlags.SAMPLED, isRemote: true });
    const reply = await api.context.with(parent, () => call(found, request));
    const began = performance.now();
    const provider = api.trace.getTracerProvider().getDelegate?.();
    try {
      await projectPackage(request.file, "@opentelemetry/api-logs")?.logs.getLoggerProvider().forceFlush?.();
      await provider?.forceFlush?.();
      reply.flushed = !!provider?.forceFlush;
    } catch {
      // Some exporter failed, perhaps not assay's. assay then waits for the spans.
    }
    return { ...reply, flush_ms: performance.now() - began };
  }

  async function answer(request) {
    try {
      const found = await find(request);
      return stringify(request.args ? await tracedCall(found, request) : {}, plain);
    } catch (error) {
      return stringify({ error: describe(error) });
    }
  }

  process.execArgv = []; // or the user's forks and threads would run this script
  const [requests, replies] = takeDescriptors();
  let pending = "";
  requests.setEncoding("utf8");
  requests.on("end", () => process.exit(0));
  requests.on("data", async (chunk) => {
    pending += chunk;
    // Only one request is in flight, so its line ends where a chunk does.
    if (!chunk.endsWith("\n")) return;
    const request = parse(pending);
    pending = "";
    const reply = await answer(request);
    if (request.prints_end) process.stdout.write(request.prints_end);
    replies.write(`\n${MARKER}${reply}\n`);
  });
})();
