package subprocess

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/assay/assay/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Both programs do what their argument says, so that one table serves both languages.
var programs = map[Language]struct{ interpreter, file, source string }{
	Python: {"python3", "app.py", `
import asyncio, os, subprocess, sys, time
print("loading")
time.sleep(0.3)
calls = 0
async def later():
    await asyncio.sleep(0)
    return "later"
def act(what):
    global calls
    calls += 1
    if what == "print":
        print('\x1eassay {"value": "forged"}')
        os.write(1, b'\n\x1eassay {"value": "forged"}\n' + b"x" * 1000000)
        subprocess.run([sys.executable, "-c", "import sys; sys.stdin.read(); print('\\n\\x1eassay {}')"])
    if what == "async": return later()
    if what == "raise": raise ValueError("no luck")
    if what == "crash":
        print("last words")
        os._exit(3)
    if what == "hang":
        while True: print("spinning")
    if what == "flood": return "x" * (17 << 20)
    if what == "stream": return {"output": (word for word in "ab")}
    if what == "count": return calls
    return what
`},
	Node: {"node", "app.mjs", `
import { spawnSync } from "node:child_process";
import { writeSync } from "node:fs";
console.log("loading");
await new Promise((resolve) => setTimeout(resolve, 300));
let calls = 0;
export function act(what) {
  calls++;
  if (what === "print") {
    writeSync(1, '\n\x1eassay {"value": "forged"}\n');
    spawnSync(process.execPath, ["-e", "fs.readFileSync(0); console.log('\\n\\x1eassay {}')"], { stdio: "inherit" });
    console.log('\x1eassay {"value": "forged"}\n' + "x".repeat(1000000));
  }
  if (what === "async") return Promise.resolve("later");
  if (what === "raise") throw new Error("no luck");
  if (what === "crash") { writeSync(2, "last words"); process.exit(3); }
  if (what === "hang") for (;;) console.log("spinning");
  if (what === "flood") return "x".repeat(17 << 20);
  if (what === "stream") return { output: (async function* () {})() };
  return what === "count" ? calls : what;
}
`},
}

func eachLanguage(t *testing.T, size int, test func(t *testing.T, pool *Pool, act Function)) {
	t.Parallel()
	for language, program := range programs {
		t.Run(string(language), func(t *testing.T) {
			t.Parallel()
			testkit.Program(t, program.interpreter)
			dir := t.TempDir()
			pool := NewPool(Config{Language: language, Dir: dir, Size: size})
			defer pool.Close()
			test(t, pool, Function{File: testkit.Write(t, dir, "my app/"+program.file, program.source), Name: "act"})
		})
	}
}

func checkCall(t *testing.T, pool *Pool, f Function, argument, result string) {
	t.Helper()
	if got, _, err := pool.Call(t.Context(), f, time.Minute, argument); err != nil || string(got) != result {
		t.Errorf("%.20s: got %.50s, error %v; want %.50s", argument, got, err, result)
	}
}

func TestOneProcessServesManyCalls(t *testing.T) {
	eachLanguage(t, 1, func(t *testing.T, pool *Pool, act Function) {
		began := time.Now()
		_, took, err := pool.Call(t.Context(), act, time.Minute, "first")
		if all := time.Since(began); err != nil || all-took < 300*time.Millisecond {
			t.Errorf("the call took %v of %v, so loading was counted; error %v", took, all, err)
		}
		checkCall(t, pool, act, "print", `"print"`)
		checkCall(t, pool, act, "async", `"later"`)
		long := strings.Repeat("예산 🙂", 50_000)
		checkCall(t, pool, act, long, `"`+long+`"`)
		_, _, err = pool.Call(t.Context(), act, time.Minute, "raise")
		thrown, _ := errors.AsType[Exception](err)
		if !strings.Contains(string(thrown), "Error: no luck\n") || !strings.Contains(string(thrown), "app.") {
			t.Errorf("error %v, want the exception and its traceback", err)
		}
		got, _, err := pool.Call(t.Context(), act, time.Minute, "stream")
		if err == nil || !strings.Contains(err.Error(), "enerator, which is not JSON") {
			t.Errorf("a stream gave %s, error %v", got, err)
		}
		checkCall(t, pool, act, "count", "7")
	})
}

func TestAFailureCostsOneCall(t *testing.T) {
	if testing.Short() {
		t.Skip("it restarts each interpreter several times")
	}
	eachLanguage(t, 1, func(t *testing.T, pool *Pool, act Function) {
		for _, row := range []struct {
			what, message string
			timeout       time.Duration
		}{
			{"crash", "exit status 3; its last output was:\n", time.Minute},
			{"hang", "timeout of 100ms", 100 * time.Millisecond},
			{"flood", "16 MiB", time.Minute},
		} {
			_, _, err := pool.Call(t.Context(), act, row.timeout, row.what)
			if err == nil || !strings.Contains(err.Error(), row.message) || len(err.Error()) > 2*tailBytes {
				t.Errorf("%s: error %.300v", row.what, err)
			}
			checkCall(t, pool, act, "count", "1")
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, _, err := pool.Call(ctx, act, time.Hour, "hang"); !errors.Is(err, ctx.Err()) {
			t.Errorf("error %v after the context ended", err)
		}
	})
}

func TestCallsAtOnceGetTheirOwnAnswers(t *testing.T) {
	eachLanguage(t, 2, func(t *testing.T, pool *Pool, act Function) {
		var all sync.WaitGroup
		for i := range 50 {
			all.Go(func() { checkCall(t, pool, act, strings.Repeat("a", i), `"`+strings.Repeat("a", i)+`"`) })
		}
		all.Wait()
		if len(pool.idle) > 2 {
			t.Errorf("%d processes", len(pool.idle))
		}
		act.Name = "absent"
		if err := pool.Check(t.Context(), act); err == nil || !strings.Contains(err.Error(), "absent") {
			t.Errorf("error %v for a function that does not exist", err)
		}
	})
}

func TestPythonImportsAsTheUserWould(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "textwrap.py", "raise SystemExit('shadowed')")
	testkit.Write(t, dir, "top.py", "A = 'top'")
	testkit.Write(t, dir, "src/pkg/__init__.py", "")
	testkit.Write(t, dir, "src/pkg/near.py", "B = 'near'")
	file := testkit.Write(t, dir, "src/pkg/app.py", `
import dataclasses, sys, top
from .near import B
@dataclasses.dataclass
class Reply:
    output: str
def f(what):
    return sys.exit(2) if what == "exit" else Reply(top.A + B)
if __name__ == "__main__":
    raise SystemExit("run as a script")
`)
	pool, f := NewPool(Config{Language: Python, Dir: dir}), Function{File: file, Name: "f"}
	defer pool.Close()
	if _, _, err := pool.Call(t.Context(), f, time.Minute, "exit"); err == nil || !strings.HasPrefix(err.Error(), "SystemExit: 2") {
		t.Errorf("error %v", err)
	}
	checkCall(t, pool, f, "", `{"output": "topnear"}`)
}
