package promptfoo

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

const fileScheme = "file://"

// maxFileBytes is the most that one of a config's files may hold, in bytes.
const maxFileBytes = 256 << 20

// read returns a file's text. from is the line that names it.
func (c *converter) read(path string, from problem.Position) (string, bool) {
	if !c.withinLimit(from) {
		return "", false
	}
	if text, ok := c.texts[path]; ok {
		return text, true
	}
	var data []byte
	file, err := c.open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	}
	if err != nil {
		c.problems.AddAt(from, yamltree.ReadProblem(path, err, "check the path; in a config it is relative to the config's folder"))
		return "", false
	}
	if len(data) > maxFileBytes {
		c.fail(problem.Position{File: path}, "split it", "the file is larger than %d MiB", maxFileBytes>>20)
		return "", false
	}
	if !bytes.Contains(data, []byte("\n")) { // Excel on a Mac may end lines with CR alone
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			c.fail(problem.Position{File: path, Line: number}, "save the file as UTF-8", "this line is not UTF-8 text")
			return "", false
		}
	}
	c.texts[path] = string(data)
	return c.texts[path], true
}

// readIfPresent is read for a file that only a run needs.
func (c *converter) readIfPresent(path string) string {
	problems := c.problems
	text, _ := c.read(path, c.root.Position)
	c.problems = problems
	return text
}

// parse reads a YAML or JSON file. It returns nil after a problem.
func (c *converter) parse(path string, from problem.Position) *yamltree.Node {
	text, ok := c.read(path, from)
	if !ok {
		return nil
	}
	root, err := yamltree.Parse(path, []byte(text))
	c.problems.AddAt(from, err)
	return root
}

// resolvePath returns the path of a file reference that is relative to dir, with or without file://.
func resolvePath(dir, reference string) string {
	name := filepath.FromSlash(strings.TrimPrefix(reference, fileScheme))
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// expandGlob returns the files that a reference names. The reference may be a glob pattern.
func (c *converter) expandGlob(dir, reference string, from problem.Position) []string {
	if !strings.ContainsAny(reference, "*?[") {
		return []string{resolvePath(dir, reference)}
	}
	if strings.Contains(reference, "**") {
		c.noteOmitted(from, "** in %s reaches only one folder down; list the other folders", eval.Quote(reference))
	}
	// Escape the folder's own name, which is not a pattern.
	matches, _ := c.glob(resolvePath(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir), reference))
	if len(matches) == 0 {
		c.fail(from, "check the pattern, which is relative to the config's folder", "no file matches %s", eval.Quote(reference))
	}
	return matches
}

// relativeToSuite returns a file's path relative to the suite's folder, with forward slashes.
func (c *converter) relativeToSuite(file string) string { return relativePath(c.suiteDir, file) }

func relativePath(from, file string) string {
	from, _ = filepath.Abs(from)
	file, _ = filepath.Abs(file)
	if relative, err := filepath.Rel(from, file); err == nil {
		file = relative
	}
	return filepath.ToSlash(file)
}

// extension returns a file's extension in lower case, ignoring a :function or #sheet after its name.
func extension(reference string) string {
	name := filepath.Base(reference)
	if end := strings.IndexAny(name, ":#"); end >= 0 {
		name = name[:end]
	}
	return strings.ToLower(filepath.Ext(name))
}

func isJavaScript(reference string) bool {
	return slices.Contains([]string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"}, extension(reference))
}

func isScript(reference string) bool {
	return isJavaScript(reference) || slices.Contains([]string{".py", ".rb", ".sh", ".go"}, extension(reference))
}

func isData(reference string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, extension(reference))
}

func isFile(n *yamltree.Node) bool { return strings.HasPrefix(textOf(n), fileScheme) }

// maxRefDepth limits a chain of references, so that a cycle ends.
const maxRefDepth = 20

// resolveRefs replaces a $ref within the config, or a file:// of YAML or JSON, with what it names.
func (c *converter) resolveRefs(n *yamltree.Node) *yamltree.Node {
	for range maxRefDepth {
		switch ref := n.Get("$ref"); {
		case isFile(n) && isData(n.Text):
			n = c.parse(resolvePath(c.dir, n.Text), n.Position)
		case ref != nil:
			pointer, local := strings.CutPrefix(ref.Text, "#/")
			if n = c.root.Find(strings.ReplaceAll(pointer, "/", ".")); n == nil || !local {
				c.fail(ref.Position, "name a part of the config, as in #/assertionTemplates/polite",
					"$ref %s refers to nothing in this config", eval.Quote(ref.Text))
				return nil
			}
		default:
			return n
		}
	}
	c.fail(n.Position, "remove the circular reference", "this reference leads back to itself")
	return nil
}
