// Runs one program with its tests, and reports how it ended in a line under the
// job's mark. The tests have ended when the program's own promise has settled and
// Node.js has nothing left to do.
(() => {
  const { readFileSync, unlinkSync, writeFileSync, writeSync } = require("node:fs");
  const assert = require("node:assert");
  const { mark, source } = JSON.parse(readFileSync("job.json", "utf8"));
  unlinkSync("job.json");
  const leave = process.reallyExit.bind(process);

  function report(kind, detail = "") {
    const line = `\n${mark} ${kind} ${detail.slice(0, 1000).replace(/\s+/g, " ")}\n`;
    for (;;) {
      try {
        writeSync(1, line);
        leave(0);
      } catch (error) {
        if (error.code !== "EAGAIN") leave(1); // EAGAIN is a full pipe, which the reader will empty.
      }
    }
  }

  function fail(error) {
    const line = /program\.m?js:(\d+)/.exec(error?.stack)?.[1];
    const place = line ? `, at line ${line}: ${source.split("\n")[line - 1]?.replace(/^;globalThis.*?;\{?/, "")}` : "";
    report(error?.name === "AssertionError" ? "assertion" : "error", String(error).slice(0, 250) + place);
  }

  function isScript() {
    try {
      return Boolean(new (require("node:vm").Script)(source));
    } catch {
      return false; // If it is not a module either, import says what is wrong.
    }
  }

  async function run() {
    // eval gives the value of the last statement, which may be the tests' promise.
    if (isScript()) return (0, eval)(source + "\n//# sourceURL=program.js");
    writeFileSync("program.mjs", source);
    await import(require("node:url").pathToFileURL("program.mjs").href);
  }

  let settled = false;
  let idle = false;
  process.on("uncaughtException", fail);
  process.on("unhandledRejection", fail);
  process.on("beforeExit", () => (idle = true));
  process.exit = (code) => report("error", `the program called exit(${code ?? ""}) before its tests ended`);
  process.on("exit", (code) => {
    if (code || process.exitCode) report("assertion"); // as node:test reports a failure
    else if (settled && idle) report("passed");
    else report("error", "the tests were left waiting for a promise that never settled");
  });

  // Node's own console.assert only prints, and a program would pass with it false.
  console.assert = (value, ...message) => assert.ok(value, message.join(" ") || "console.assert failed");
  Object.assign(globalThis, { assert, require, module: { exports: {} } });
  globalThis.exports = globalThis.module.exports;
  run().then(() => (settled = true), fail);
})();
