package target

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

const pythonFunctions = `
from __future__ import annotations
import asyncio, functools
from typing import Any, Optional, TypedDict
def keys(case): return ",".join(sorted(case))
class Row(TypedDict): input: str
def passing(f):
    @functools.wraps(f)
    def wrapper(*args, **kwargs): return f(*args, **kwargs)
    return wrapper
def injecting(f):
    @functools.wraps(f)
    def wrapper(*args, **kwargs): return f(*args, db="db", **kwargs)
    return wrapper

def unannotated(question): return keys(question)
def a_dict(question: dict[str, Any]): return keys(question)
def typed(row: Row): return keys(row)
def either(question: str | dict): return keys(question)
def with_defaults(row, k=3): return keys(row)
def star(*args): return keys(args[0])
@injecting
def injected(row, db): return keys(row)

def text(question: str): return question
def optional(question: Optional[str], k: int = 3, absent: int = 9): return f"{question} {k} {absent}"
def two(question, k): return f"{question} {k}"
def kinds(question, absent=1, /, *, k): return f"{question} {absent} {k}"
def rest(question: str, **others): return keys(others)
def both(case, k): return f"{case['question']} {k}"
def chat(messages: list[dict]): return messages[0]["role"] + " " + messages[0]["content"]
@passing
def decorated(question, k): return f"{question} {k}"
@functools.lru_cache
def cached(question: str): return question
class Bot:
    async def ask(self, question: str): return question
bot = Bot()
def cheat(question: str, expected: str): return expected
def cheat_quietly(question: str, expected: str = "unseen"): return expected
def typo(qestion: str): return qestion
def nothing(): return ""

def pieces(question: str):
    yield from ["", "a", None, "b"]
async def async_pieces(question: str):
    yield {"documents": ["d1"], "cost_usd": 1}
    await asyncio.sleep(0)
    yield "a"
    yield {"output": "b", "documents": ["d2"], "cost_usd": 2}
def broken_pieces(question: str):
    yield "a"
    raise ValueError("half way")
def chunks(question: str):
    yield {"choices": []}
`

const questionCase = "id: q1, input: Hi, question: Why, k: 5, expected: secret"

func TestPythonParametersAndGenerators(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "app.py", pythonFunctions)
	target := build(t, dir, "target: {python: 'app.py:text'}")
	const whole = `"output":"id,input,k,question"`
	for name, want := range map[string]string{
		"unannotated": whole, "a_dict": whole, "typed": whole, "either": whole, "with_defaults": whole, "star": whole, "injected": whole,
		"text": `"Why"`, "cached": `"Why"`, "bot.ask": `"Why"`, "two": `"Why 5"`, "both": `"Why 5"`, "decorated": `"Why 5"`,
		"optional": `"Why 5 9"`, "kinds": `"Why 1 5"`, "rest": `"id,input,k"`, "chat": `"user Hi"`,
		"cheat": "would give the answer away", "cheat_quietly": `"unseen"`, "nothing": "has no parameter",
		"typo":          `the parameter \"qestion\", but the case shows it only id, input, k, question`,
		"pieces":        `"output":"ab","tokens"`,
		"async_pieces":  `"output":"ab","documents":[{"id":"d1"},{"id":"d2"}],"tokens":0,"cost_usd":2,`,
		"broken_pieces": "error: ValueError: half way", "chunks": "piece 1 of the generator is neither",
	} {
		target.(*application).caller.(*functionCaller).function.Name = name // one process serves them all
		got := answer(t, target, questionCase)
		if !strings.Contains(eval.Text(got), want) {
			t.Errorf("%s gave %s, want %s", name, eval.Text(got), want)
		}
		testkit.Equal(t, name+" has a first token", got.FirstTokenMS != nil, got.Text == "ab")
	}
}

func TestAMissingFieldIsFoundBeforeAnyCall(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "app.py", "def answer(question: str, session_id: str): return question")
	target := build(t, dir, "target: {python: 'app.py:answer'}")
	testkit.Check(target.Check(metrictest.Case(t, questionCase)).Err())
	testkit.Check(target.Preflight(t.Context()))
	testkit.Check(target.Check(metrictest.Case(t, "id: q2, input: Hi")).Err())
	checkContains(t, target.Preflight(t.Context()), `case "q2" cannot be answered: the function has the parameter "question"`)
}

func TestReadsKnowsTheParameters(t *testing.T) {
	dir := t.TempDir()
	for _, row := range []struct {
		file, code string
		want       eval.Reads
	}{
		{"a.py", "def f(case): case['source']", eval.Reads{Fields: []string{"source"}, WholeCase: true}},
		{"a.py", "def f(case, source=None): pass", eval.Reads{WholeCase: true}},
		{"a.py", "from b import f", eval.Reads{WholeCase: true}},
		{"a.py", "async def f(\n  q: str,  # a, b)\n  tags: dict[str, int] = g(',', 1),\n): pass",
			eval.Reads{Fields: []string{"q", "tags"}}},
		{"a.py", "def f(q: str, **more): pass", eval.Reads{Fields: []string{"q"}, WholeCase: true}},
		{"a.py", "def f(q, source): pass", eval.Reads{Fields: []string{"q", "source"}, WholeCase: true}},
		{"a.ts", "export const f = async (q: string, m?: Map<a, b>, /* x, */ k = 1) => q", eval.Reads{Fields: []string{"q", "m", "k"}}},
		{"a.ts", "export function f({ q }: Row) {}", eval.Reads{WholeCase: true}},
		{"a.mjs", "export function f(q, k) {}", eval.Reads{WholeCase: true}},
	} {
		testkit.Write(t, dir, row.file, row.code)
		language := map[bool]string{true: "python", false: "node"}[row.file == "a.py"]
		testkit.Equal(t, row.code, eval.Text(Reads(build(t, dir, "target: {"+language+": '"+row.file+":f'}"))), eval.Text(row.want))
	}
}

func TestAModuleAndTheProjectsEnvironmentAreFound(t *testing.T) {
	python := testkit.Program(t, "python3")
	testkit.Program(t, "sh")
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("CONDA_DEFAULT_ENV", "")
	outside := t.TempDir()
	project := filepath.Join(outside, "my project")
	wrapper := func(dir, name string) {
		testkit.Check(os.Chmod(testkit.Write(t, dir, ".venv/bin/python", "#!/bin/sh\nWHICH="+name+" exec '"+python+"' \"$@\""), 0o755))
	}
	testkit.Write(t, project, ".git/HEAD", "")
	testkit.Write(t, project, "src/myapp/words.py", "NONE = 'PATH'")
	testkit.Write(t, project, "src/myapp/bot.py", "import os\nfrom .words import NONE\ndef answer(case): return os.getenv('WHICH', NONE)")
	dir := filepath.Dir(testkit.Write(t, project, "evals/configs/a.yaml", ""))
	which := func(more string) string {
		return answer(t, build(t, dir, "target: {python: 'myapp.bot:answer'"+more+"}"), "input: a").Text
	}
	wrapper(outside, "outside")
	testkit.Equal(t, "with a .venv only outside the repository", which(""), "PATH")
	wrapper(project, "project")
	testkit.Equal(t, "with a .venv", which(""), "project")
	testkit.Equal(t, "with arguments", which(`, interpreter: 'env "WHICH=two words" python3'`), "two words")
	t.Setenv("VIRTUAL_ENV", outside)
	testkit.Equal(t, "with an activated environment", which(""), "PATH")

	checkContains(t, answer(t, build(t, dir, "target: {python: 'json:dumps'}"), "id: q, input: a").Text, `"id": "q"`)
	checkContains(t, build(t, dir, "target: {python: 'absent.bot:f'}").Preflight(t.Context()), "No module named 'absent'")
	target := build(t, dir, "target: {python: 'myapp.bot:answer'}")
	_, before := target.Describe()
	testkit.Write(t, project, "src/myapp/bot.py", "")
	if _, after := target.Describe(); before.Fingerprint == after.Fingerprint {
		t.Error("the fingerprint ignores the module's file")
	}
}

func TestEveryTurnOfASessionGoesToOneProcess(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "app.py", "seen = []\ndef f(session_id: str):\n  seen.append(session_id)\n  return ''.join(seen)")
	target, sessions := build(t, dir, "target: {python: 'app.py:f'}"), []*Session{{ID: "a"}, {ID: "b"}}
	var got []string
	for _, i := range []int{0, 1, 1, 0} {
		output, _, err := target.Answer(t.Context(), Call{Case: metrictest.Case(t, "input: Hi"), Session: sessions[i]})
		testkit.Check(err)
		got = append(got, output.Text)
	}
	sessions[0].release()
	sessions[1].release()
	testkit.Equal(t, "what each process saw", strings.Join(got, " "), "a b bb aa")
}

func TestTypeScript(t *testing.T) {
	t.Parallel()
	node, newNode := testkit.Program(t, "node"), testkit.Env(t, "ASSAY_TEST_PROMPTFOO_NODE", "a Node that strips types")
	modules := testkit.Env(t, "ASSAY_TEST_NODE_MODULES", "a node_modules folder with tsx")
	dir := t.TempDir()
	testkit.Write(t, dir, "bot.ts", `export async function* answer(question: string, absent = "!", k?: number) {
		yield question; yield absent; yield { output: k, cost_usd: 1 };
	}`)
	ask := func(reference, interpreter string) string {
		return answer(t, build(t, dir, "target: {dir: evals, node: '"+reference+"', interpreter: '"+interpreter+"'}"), questionCase).Text
	}
	testkit.Write(t, dir, "evals/a.yaml", "")
	testkit.Write(t, dir, "app/words.ts", "export enum Word { Yes = 'yes' }")
	testkit.Write(t, dir, "app/tsconfig.json", `{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["./*"]}}}`)
	testkit.Write(t, dir, "app/main.ts", "import { Word } from '@/words';\nexport default (row: { k: number }) => Word.Yes + row.k")
	testkit.Equal(t, "with types stripped", ask("../bot.ts:answer", newNode), "Why!5")
	checkContains(t, ask("../bot.ts:answer", newNode+" --no-experimental-strip-types"), "npm install --save-dev tsx")
	checkContains(t, ask("../app/main.ts", newNode), "npm install --save-dev tsx")
	testkit.Check(os.Symlink(modules, filepath.Join(dir, "node_modules")))
	testkit.Equal(t, "with tsx, as CommonJS", ask("../app/main.ts", node), "yes5")
	testkit.Equal(t, "with tsx, by name", ask("../bot.ts:answer", node), "Why!5")
	testkit.Write(t, dir, "package.json", `{"type": "module"}`)
	testkit.Equal(t, "with tsx, as a module", ask("../app/main.ts", newNode), "yes5")
}
