package code

import "testing"

func TestExtract(t *testing.T) {
	const f, g = "def f():\n    pass\n", "def g():\n    pass\n"
	const documented = "def f():\n    '''\n    ```\n    f()\n    ```\n    '''\n"
	for name, tt := range map[string]struct{ output, want string }{
		"bare":                       {f, f},
		"a body keeps its indent":    {"    return 1\n", "    return 1\n"},
		"between prose":              {"Sure:\n```python\n" + f + "```\nEnjoy.", f},
		"unlabelled":                 {"```\n" + f + "```", f},
		"tildes and a title":         {"~~~Python title=a.py\n" + f + "~~~", f},
		"CRLF":                       {"```py\r\nx = 1\r\n```\r\n", "x = 1\r\n"},
		"cut off":                    {"```python\n" + f, f},
		"in a list":                  {"1. Write:\n   ```python\n   def f():\n       pass\n   ```", f},
		"other languages are left":   {"```sh\npip install x\n```\n```python\n" + f + "```\n```\n3\n```", f},
		"examples of use are left":   {"```python\n" + f + "```\nUse:\n```python\n>>> f()\n```", f},
		"definitions are joined":     {"```python\n" + f + "```\nand\n```python\n" + g + "```", f + "\n" + g},
		"a fence in a docstring":     {"```python\n" + documented + "```", documented},
		"the same with no outer one": {documented, documented},
		"only the closing fence":     {"    return 1\n```\nThat is all.", "    return 1"},
	} {
		if got := extractCode(tt.output, python()); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func FuzzGoFiles(f *testing.F) {
	for _, seed := range []string{
		"", "package", "package p\nfunc main(", "package p; func", "func main() {}\nfunc main() {}", "\ufeffpackage p", "package p x",
		"import \"", "```go\nfunc (",
	} {
		f.Add(seed)
	}
	lang := golang()
	f.Fuzz(func(t *testing.T, output string) {
		code := extractCode(output, lang)
		if files, _ := goFiles(program{code: code, test: code}, "mark"); len(files) != 3 {
			t.Errorf("%d files", len(files))
		}
	})
}
