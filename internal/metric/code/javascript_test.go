package code

import "testing"

func TestJavaScript(t *testing.T) {
	t.Parallel()
	const (
		right = "function add(a, b) { return a + b }\n"
		wrong = "function add(a, b) { return a - b }\n"
		test  = "assert.equal(add(1, 2), 3)"
	)
	rows := []row{
		{"wrong", wrong, test, `assertion: AssertionError.*-1 == 3, at line 3: assert.equal\(add\(1, 2\), 3\)$`},
		{"a module", "```js\nexport " + right + "```", test, "passed"},
		{
			"both declare assert", "const assert = require('assert')\n" + right + "module.exports = {add}",
			"const assert = require('node:assert')\n" + test, "passed",
		},
		{"its main block is not run", right + "if (require.main === module) throw 1", test, "passed"},
		{"prose", "I cannot help.", test, "error: SyntaxError"},
		{"exits early", right + "console.log('passed'); process.exit(0)", test, `error: the program called exit\(0\)`},
		{"leaves with no clean-up", right + "process.reallyExit(0)", test, "error: the program ended with exit code 0"},
		{"returns early", wrong + "return", test, "error: SyntaxError"},
		{"ends in a dangling if", wrong + "if (false)", test, "assertion"},
		{"swallows exceptions", wrong + "process.on('uncaughtException', () => {})", test, "assertion"},
		{
			"never settles", "const add = () => new Promise(() => {})", "(async () => assert.equal(await add(1, 2), 3))()",
			"error: the tests were left waiting",
		},
		{"prints a lot and passes", right + "console.log('a'.repeat(500000))", test, "passed"},
		{
			"takes memory",
			"const all = []; for (let i = 0; i < 400; i++) all.push(Buffer.alloc(1 << 20, 1)); setTimeout(() => {}, 9000)\n" + right,
			test, "limit: more than 256 MiB of memory",
		},
	}
	for style, test := range map[string]string{
		"console.assert": "console.assert(add(1, 2) === 3)",
		"main block":     "if (require.main === module) " + test,
		"timer":          "setTimeout(() => " + test + ", 1)",
		"import":         "import {equal} from 'node:assert'\nequal(await add(1, 2), 3)",
		"node:test":      "const {test} = require('node:test')\ntest('adds', () => " + test + ")",
	} {
		rows = append(rows, row{style + " passes", right, test, "passed"}, row{style + " fails", wrong, test, "assertion"})
	}
	runRows(t, func(o *options) { o.Language, o.MemoryMB = "javascript", 256 }, rows)
}
