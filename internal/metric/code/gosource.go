package code

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

//go:embed harness/main.go.txt
var goHarness string

// testMain is what the tests' main function is renamed to.
const testMain = "assayMain"

// impliedImports lists the packages that tests with no package clause may use without an import.
const impliedImports = "bytes cmp context encoding/json errors fmt io maps math math/big math/rand os reflect regexp slices sort " +
	"strconv strings sync testing time unicode unicode/utf8"

// goFile is a piece of a Go program, made into a file of package main.
type goFile struct {
	text    string
	imports []string
	// tests are the functions named like Go tests.
	tests []string
	// hasMain says that it had a main function, which is now renamed.
	hasMain bool
	// syntaxError is nil if it parsed.
	syntaxError error
}

// parseGo rewrites text as a file of package main, keeping its line numbers. It passes on text that does not parse, for the
// compiler to explain. In a model's output it renames main and any tests to _, so that they neither run nor clash. Tests
// with no package clause get the imports that they lack.
func parseGo(text string, isOutput bool) goFile {
	const clause = "package main;"
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly)
	fragment := err != nil
	if fragment {
		text = clause + text
	}
	tree, err := parser.ParseFile(token.NewFileSet(), "", text, 0)
	file := goFile{syntaxError: err}
	rename := func(name *ast.Ident, to string) { text = text[:name.Pos()-1] + to + text[name.End()-1:] }
	// Go backward, so that a rename does not move the names that are still to be renamed.
	for _, decl := range slices.Backward(tree.Decls) {
		switch f, _ := decl.(*ast.FuncDecl); {
		case f == nil || f.Recv != nil:
		case isOutput && (f.Name.Name == "main" || isGoTest(f)):
			rename(f.Name, "_")
		case f.Name.Name == "main":
			file.hasMain = true
			rename(f.Name, testMain)
		case isGoTest(f):
			file.tests = slices.Insert(file.tests, 0, f.Name.Name)
		}
	}
	for _, spec := range tree.Imports {
		name, _ := strconv.Unquote(spec.Path.Value) // The compiler explains a bad path.
		file.imports = append(file.imports, name)
	}
	switch {
	case !fragment && tree.Name.Pos().IsValid():
		rename(tree.Name, "main")
	case fragment && !isOutput:
		for _, name := range missingImports(tree, file.imports) {
			text = clause + "import " + strconv.Quote(name) + ";" + text[len(clause):]
			file.imports = append(file.imports, name)
		}
	}
	file.text = text
	return file
}

func isGoTest(f *ast.FuncDecl) bool {
	if !strings.HasPrefix(f.Name.Name, "Test") || f.Type.Params.NumFields() != 1 {
		return false
	}
	pointer, ok := f.Type.Params.List[0].Type.(*ast.StarExpr)
	if ok {
		_, ok = pointer.X.(*ast.SelectorExpr)
	}
	return ok
}

func missingImports(tree *ast.File, imports []string) []string {
	qualifiers := map[string]bool{}
	ast.Inspect(tree, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			//nolint:staticcheck // Unresolved is exact for the X of a selector.
			if name, ok := selector.X.(*ast.Ident); ok && slices.Contains(tree.Unresolved, name) {
				qualifiers[name.Name] = true
			}
		}
		return true
	})
	for _, name := range imports {
		delete(qualifiers, path.Base(strings.TrimSuffix(name, "/v2")))
	}
	return slices.DeleteFunc(strings.Fields(impliedImports), func(name string) bool { return !qualifiers[path.Base(name)] })
}

// goTests returns the file that holds a program's tests, and the tests to run.
// Tests that the model wrote for itself are not among them.
func goTests(p program) (file goFile, tests []string) {
	source := p.test
	if p.custom {
		source = p.fullSource
	}
	file = parseGo(source, false)
	for _, name := range file.tests {
		if p.test == "" || strings.Contains(p.test, "func "+name+"(") {
			tests = append(tests, name)
		}
	}
	return file, tests
}

// goFiles returns the files to compile, and every package that they import.
func goFiles(p program, marker string) (files map[string][]byte, imports []string) {
	file, tests := goTests(p)
	var calls strings.Builder
	for _, name := range tests {
		fmt.Fprintf(&calls, "t.Run(%q, %s);", name, name)
	}
	if len(tests) == 0 {
		calls.WriteString(testMain + "()")
	}
	harness := strings.NewReplacer("MARK", marker, "TESTS", calls.String()).Replace(goHarness)
	parts := map[string]goFile{"harness.go": {text: harness, imports: []string{"os", "testing"}}}
	if p.custom {
		parts["program.go"] = file
	} else {
		parts["solution.go"], parts["test.go"] = parseGo(p.code, true), file
	}
	files = map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		files[name] = []byte(parts[name].text)
		imports = append(imports, parts[name].imports...)
	}
	return files, imports
}

func validateGo(p program) (cause, fix string) {
	custom := p.custom
	if custom {
		// The template may leave the output to complete a function, so only the tests can be parsed.
		p = program{test: p.test}
		if !strings.Contains(p.test, "func Test") {
			return "", ""
		}
	}
	file, tests := goTests(p)
	if file.syntaxError != nil && !custom && (len(tests) > 0 || file.hasMain) {
		return fmt.Sprintf("is not valid Go: %v", file.syntaxError), "correct the test"
	}
	for _, name := range file.imports {
		if host, _, _ := strings.Cut(name, "/"); strings.Contains(host, ".") {
			return "imports " + name, "use the standard library only"
		}
	}
	if slices.Contains(tests, "TestMain") {
		return "has a TestMain, which is not run", "do its work in the tests themselves"
	}
	if len(tests) == 0 && !file.hasMain {
		return "has no test to run", "write func TestName(t *testing.T), or a func main that panics on a wrong result"
	}
	return "", ""
}
