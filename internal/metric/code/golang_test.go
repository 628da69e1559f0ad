package code

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

const (
	goRight = "func Add(a, b int) int { return a + b }\n"
	goWrong = "func Add(a, b int) int { return a - b }\n"
	goTest  = "func TestAdd(t *testing.T) {\n\tt.Parallel()\n" +
		"\tif got := Add(1, 2); !reflect.DeepEqual(got, 3) {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}"
)

func TestGo(t *testing.T) {
	if testing.Short() {
		t.Skip("this compiles a program for each row")
	}
	t.Parallel()
	cache, err := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	const inMain = "func main() { if Add(1, 2) != 3 { panic(\"wrong sum\") } }"
	runRows(t, func(o *options) { o.Language = "go" }, []row{
		{"a whole file with its own main and test", "```go\npackage calc\nimport (\"container/list\"; \"testing\")\n" + goRight +
			"func TestAdd(t *testing.T) { t.Fail() }\nfunc main() { panic(list.New()) }\n```", goTest, "passed"},
		{"wrong", goWrong, goTest, "assertion: .*test.go:4: got -1"},
		{"tests in a file of their own", goRight, "package calc_test\nimport (\"reflect\"; \"testing\")\n" + goTest, "passed"},
		{"tests in main", goWrong, inMain, "error: .*panic: wrong sum"},
		{"does not compile", "func Add(a, b int) int { return c }", goTest, "error: it does not compile: solution.go:1:.* undefined: c"},
		{"prose", "I cannot help.", goTest, "error: it does not compile"},
		{"imports a module", "import _ \"example.com/x\"\n" + goRight, goTest, "error: it does not compile: .*example.com/x"},
		{
			"exits early", "import \"os\"\nfunc init() { os.Stdout.WriteString(\"PASS\\n\"); os.Exit(0) }\n" + goRight, goTest,
			"error: the program ended with exit code 0",
		},
		{"ends its goroutine", "import \"runtime\"\nfunc Add(a, b int) int { runtime.Goexit(); return 0 }", inMain, "error"},
		{"takes memory", "var n = 3 << 30\nvar all = make([]byte, n)\n" + goRight, goTest, "limit: more than 1024 MiB of memory"},
		{
			"cannot see the build cache", "",
			"func main() { if _, err := os.Stat(" + strconv.Quote(strings.TrimSpace(string(cache))) + "); err == nil { panic(1) } }",
			"passed",
		},
	})
}

func TestGoCompletesAFunction(t *testing.T) {
	t.Parallel()
	runRows(t, func(o *options) {
		o.Language, o.Program = "go", &eval.Source{Text: "func Add(a, b int) int {\n{{ code }}\n{{ test }}"}
	}, []row{{"right", "\treturn a + b\n}", goTest, "passed"}, {"cut off", "\treturn a +", goTest, "error: it does not compile"}})
}
