package yamltree

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/eval"
)

// ToJSON writes a value as compact JSON. Unlike eval.Text, it puts a string in quotes and writes nil as null.
func ToJSON(value any) string {
	list := eval.Text([]any{value})
	return list[1 : len(list)-1]
}

// JSON writes the node as compact JSON, its keys in the file's order.
func (n *Node) JSON() string {
	var parts []string
	switch n.Kind {
	case List:
		for _, item := range n.Items {
			parts = append(parts, item.JSON())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case Map:
		for _, entry := range n.Entries {
			parts = append(parts, ToJSON(entry.Key)+":"+entry.Value.JSON())
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return ToJSON(n.Value())
}

// YAML converts the node for a YAML encoder. Parse reads the encoded text back as the same value, even if it is indented further.
func (n *Node) YAML() *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode}
	switch n.Kind {
	case List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, item.YAML())
		}
	case Map:
		y.Kind = yaml.MappingNode
		for _, entry := range n.Entries {
			y.Content = append(y.Content, FromValue(entry.Key, entry.Position).YAML(), entry.Value.YAML())
		}
	case Text:
		y.Tag, y.Value = "!!str", n.Text
		// A block would lose outer spaces and unusual line breaks. Without quotes, 1e400 would be a number and << a merge key.
		hasOuterSpace := strings.TrimSuffix(n.Text, "\n") != strings.TrimSpace(n.Text) || n.Text == "\n"
		if hasOuterSpace || strings.ContainsAny(n.Text, "\r\u0085\u2028\u2029") || IsNumber(n.Text) || n.Text == "<<" {
			y.Style = yaml.DoubleQuotedStyle
		}
	default:
		y.Value = n.JSON()
	}
	return y
}
