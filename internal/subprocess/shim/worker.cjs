// Calls the user's JavaScript functions for assay: one JSON request a line, one reply a line.
(() => {
  const fs = require("node:fs");
  const net = require("node:net");
  const { createRequire } = require("node:module");
  const { join } = require("node:path");
  const { pathToFileURL } = require("node:url");
  const { inspect } = require("node:util");

  const MARKER = "\x1eassay ";
  const FRAMES = 8;
  const MESSAGE = 2000;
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

  async function exported(file, name) {
    const loaded = await import(pathToFileURL(file).href);
    const owner = name && !(name in loaded) ? loaded.default : loaded;
    const found = owner?.[name ?? "default"];
    if (typeof found !== "function") {
      throw new TypeError(`${file} exports no function named ${name ?? "default"}`);
    }
    return found.bind(owner);
  }

  const known = new Map();
  async function find({ file, name, code, params }) {
    const key = code ?? `${file}:${name}`;
    if (!known.has(key)) {
      if (known.size >= 1024) known.clear();
      known.set(key, code === undefined ? await exported(file, name) : inline(code, params));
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

  async function answer(request) {
    try {
      const found = await find(request);
      return stringify({ value: (request.args && (await found(...request.args))) ?? null }, plain);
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
    replies.write(`\n${MARKER}${await answer(request)}\n`);
  });
})();
