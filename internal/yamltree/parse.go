package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

const (
	// MaxDepth is how many levels of lists and maps a value may have.
	MaxDepth = 200
	// MaxSize is how many bytes a case or a suite may take.
	MaxSize = 16 << 20
	// Expanding aliases may add at most MaxSize, plus aliasGrowth times the size of the document as written.
	aliasGrowth = 20
	// nodeSize is added to the size of every value, so that a huge expansion of empty lists also hits the limit.
	nodeSize = 8
)

// DepthProblem reports a value that is nested more than MaxDepth levels deep.
func DepthProblem(pos problem.Position) problem.Problem {
	return problem.At(pos, fmt.Sprintf("lists and maps are nested more than %d levels deep", MaxDepth),
		"flatten the value, or give it as text")
}

// Parse reads a file that holds one YAML document, in UTF-8 or with a
// byte-order mark. An empty file gives a Null node. The error is a problem.List.
func Parse(file string, data []byte) (*Node, error) {
	root := &Node{Position: problem.Position{File: file}}
	for node, err := range Documents(file, bytes.NewReader(data)) {
		if err != nil {
			return nil, err
		}
		if root.Kind != Null {
			return nil, problem.List{problem.At(node.Position, "a second YAML document starts here", "remove the --- above it")}
		}
		root = node
	}
	return root, nil
}

// Documents reads a stream's documents one at a time, leaving out empty ones.
// An error is a problem.List, and is the last thing yielded.
func Documents(file string, r io.Reader) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		decoder := yaml.NewDecoder(r)
		for {
			var document yaml.Node
			if err := decoder.Decode(&document); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, problem.List{syntaxProblem(file, err)})
				}
				return
			}
			b := builder{file: file, anchors: map[*yaml.Node]*Node{}}
			root := b.build(document.Content[0], 0)
			if len(b.problems) > 0 {
				yield(nil, b.problems)
				return
			}
			if root.Kind != Null && !yield(root, nil) {
				return
			}
		}
	}
}

// builder converts the YAML library's tree to Nodes.
type builder struct {
	file                     string
	anchors                  map[*yaml.Node]*Node
	writtenSize, aliasedSize int
	problems                 problem.List
	// aborted is set once a limit is exceeded, after which nothing more is built.
	aborted bool
}

func (b *builder) fail(pos problem.Position, fix, format string, args ...any) {
	b.problems = append(b.problems, problem.At(pos, fmt.Sprintf(format, args...), fix))
}

func (b *builder) abort(invalid problem.Problem) {
	if !b.aborted {
		b.problems, b.aborted = append(b.problems, invalid), true
	}
}

func (b *builder) build(y *yaml.Node, depth int) *Node {
	n := &Node{Position: problem.Position{File: b.file, Line: y.Line}, size: nodeSize + len(y.Value)}
	b.writtenSize += n.size
	switch {
	case b.aborted:
	case y.Kind == yaml.AliasNode:
		return b.resolveAlias(y, n, depth)
	case y.Kind == yaml.ScalarNode:
		setScalar(y, n)
	case depth > MaxDepth:
		b.abort(DepthProblem(n.Position))
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Items = append(n.Items, n.countChild(b.build(item, depth+1)))
		}
	default:
		b.buildMap(y, n, depth)
	}
	if y.Anchor != "" {
		b.anchors[y] = n
	}
	return n
}

// countChild adds a child's size and height to the node's, and returns the child.
func (n *Node) countChild(child *Node) *Node {
	n.size, n.height = n.size+child.size, max(n.height, child.height+1)
	return child
}

func (b *builder) resolveAlias(y *yaml.Node, empty *Node, depth int) *Node {
	target, done := b.anchors[y.Alias]
	if !done {
		b.abort(problem.At(empty.Position, fmt.Sprintf("*%s is inside the value that it refers to, or in another document", y.Value),
			"write the value in place of the alias"))
		return empty
	}
	b.aliasedSize += target.size
	switch {
	case b.aliasedSize > MaxSize+aliasGrowth*b.writtenSize:
		b.abort(problem.At(empty.Position, fmt.Sprintf("aliases such as *%s would grow the file past %d MiB", y.Value, MaxSize>>20),
			"use fewer aliases, or aliases of smaller values"))
	case depth+target.height > MaxDepth+1:
		b.abort(DepthProblem(empty.Position))
	default:
		return target
	}
	return empty
}

// setScalar gives a scalar the type that JSON would, so that no, 007 and 12:30 stay text.
func setScalar(y *yaml.Node, n *Node) {
	n.Kind, n.Text = Text, y.Value
	if y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		n.Position.Line++
	}
	if y.Style != 0 && (y.Style&yaml.TaggedStyle == 0 || y.ShortTag() == "!!str") {
		return
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		n.Kind = Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.Kind = Bool
	default:
		if _, ok := asNumber(y.Value); ok {
			n.Kind = Number
		}
	}
}

func (b *builder) buildMap(y *yaml.Node, n *Node, depth int) {
	n.Kind = Map
	lines := make(map[string]int, len(y.Content)/2)
	var merged []Entry
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := n.countChild(b.build(y.Content[i], depth+1)), n.countChild(b.build(y.Content[i+1], depth+1))
		first, repeated := lines[key.Text]
		switch {
		case b.aborted:
			return
		case key.Kind == Map || key.Kind == List:
			b.fail(key.Position, `put a value that starts with {{ in quotes: "{{ input }}"`,
				"YAML reads this as a map whose key is %s", key.describe())
		case key.Text == "<<" && y.Content[i].Style == 0:
			merged = append(merged, b.mergedEntries(value)...)
		case repeated:
			b.fail(key.Position, "keep one of them", "%s is given twice, here and on line %d", eval.Quote(key.Text), first)
		default:
			lines[key.Text] = key.Position.Line
			n.Entries = append(n.Entries, Entry{Key: key.Text, Position: key.Position, Value: value})
		}
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key]; !overridden {
			lines[entry.Key] = entry.Position.Line
			n.Entries = append(n.Entries, entry)
		}
	}
}

// mergedEntries returns the entries that a << key brings in.
func (b *builder) mergedEntries(value *Node) []Entry {
	if value.Kind != Map && value.Kind != List {
		b.fail(value.Position, "write <<: *name, where &name marks a map", "<< takes a map, not %s", value.describe())
	}
	entries := append([]Entry(nil), value.Entries...)
	for _, item := range value.Items {
		entries = append(entries, b.mergedEntries(item)...)
	}
	return entries
}

func syntaxProblem(file string, err error) problem.Problem {
	invalid := problem.Problem{Position: problem.Position{File: file}, Cause: "not valid YAML: " + err.Error()}
	syntaxErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return invalid
	}
	invalid.Line, invalid.Cause = syntaxErr.Mark.Line, "not valid YAML: "+syntaxErr.Message
	if syntaxErr.ContextMsg != "" && syntaxErr.ContextMark.Line != syntaxErr.Mark.Line {
		invalid.Cause += fmt.Sprintf(" (%s that starts on line %d)", syntaxErr.ContextMsg, syntaxErr.ContextMark.Line)
	}
	says := func(part string) bool { return strings.Contains(syntaxErr.Message, part) }
	switch {
	case says("depth"):
		return DepthProblem(invalid.Position)
	case says("UTF-") || says("control characters"):
		invalid.Fix = "save the file as plain text in UTF-8"
	case says("escape"):
		invalid.Fix = `a backslash is special in "double quotes": use 'single quotes'`
	case says("tab") || says("cannot start any token"):
		invalid.Fix = "indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"
	case says("end of stream") || says("expected ','"):
		invalid.Fix = "close the quote or bracket; inside [ ] or { }, put quotes around a value with punctuation"
	default:
		invalid.Fix = `check the indentation, and put quotes around a value that holds ": " or starts with {, [, * or a quote`
	}
	return invalid
}

// ReadProblem reports that a user's file cannot be opened or read. The caller adds the position at which the file was named.
func ReadProblem(path string, err error, fix string) problem.Problem {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return problem.New(fmt.Sprintf("cannot read %s: %v", path, err), fix)
}
