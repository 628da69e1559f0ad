#!/usr/bin/env node
// Runs the assay binary, which comes in a package for this platform.
const { spawn } = require("node:child_process");

const name = `assay-eval-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${name}/${process.platform === "win32" ? "assay.exe" : "assay"}`);
} catch {
  console.error(`the package ${name} is not installed, and it holds assay's binary for this platform
  fix: install assay-eval again, without --omit=optional`);
  process.exit(2);
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to both processes, and a second one would make assay quit without saving its run.
process.on("SIGINT", () => process.stdin.isTTY || process.stderr.isTTY || child.kill("SIGINT"));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => {
  console.error(`assay could not be started: ${error.message}`);
  process.exit(3);
});
child.on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal]));
