package structured

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

type schemaOptions struct {
	Schema   any  `json:"schema,omitempty" doc:"A JSON Schema, or the path of a JSON or YAML file that holds one. By default any valid JSON passes."` //nolint:lll
	Unfence  bool `json:"unfence,omitzero" doc:"If true, JSON inside a Markdown code fence is accepted too. Default: false."`
	Embedded bool `json:"embedded,omitzero" doc:"If true, the output passes when any JSON object within it meets the schema, or any array if the schema asks for one. Default: false."`              //nolint:lll
	Formats  bool `json:"formats,omitzero" doc:"If true, the schema's \"format\" keyword (such as email or date) is enforced. JSON Schema drafts from 2019 on ignore it otherwise. Default: false."` //nolint:lll
}

func newSchema(o schemaOptions, env metric.Env) (metric.Metric, error) {
	files := &schemaFiles{read: env.ReadFile}
	schema, err := o.compile(files)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n  fix: ") // Drop the fix that comes with an unreadable file.
		return nil, problem.AtKey("schema", "the schema cannot be used: "+strings.ReplaceAll(cause, schemaRoot, ""),
			"give a JSON Schema or the path of one; a $ref may name a local file, but nothing is fetched")
	}
	settings := []any{o, files.loaded}
	if o.Embedded && asksFor(schema, "array", 0) {
		settings = append(settings, "arrays") // Baselines from when only objects were found are not comparable.
	}
	return &metric.Stateless{Name: "json_schema", Settings: settings, Grade: func(in *metric.Input) (eval.Score, error) {
		if reason := o.mismatch(schema, in.Text); reason != "" {
			return metric.Fail(reason), nil
		}
		return metric.Pass(), nil
	}}, nil
}

// CheckSchema says why a schema cannot be used by itself, with no file beside it.
func CheckSchema(schema map[string]any) error {
	noFiles := func(string) ([]byte, error) { return nil, errors.New("it is another file") }
	_, err := newSchema(schemaOptions{Schema: schema}, metric.Env{ReadFile: noFiles})
	return err
}

// schemaRoot stands for the suite's folder, with room above it for paths that start with "..".
const schemaRoot = "file:///_/_/_/_/_/_/_/_/"

func (o schemaOptions) compile(files *schemaFiles) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(files)
	if o.Formats {
		compiler.AssertFormat()
	}
	schema, location := o.Schema, schemaRoot+"(inline)"
	if schema == nil {
		schema = true
	}
	if written, ok := schema.(string); ok {
		var err error
		if strings.HasPrefix(strings.TrimSpace(written), "{") {
			schema, err = parse(written)
		} else {
			schema, err = files.load(written)
			location = fileURL(written)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := compiler.AddResource(location, schema); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

func fileURL(file string) string {
	root := strings.TrimPrefix(schemaRoot, "file://")
	if filepath.IsAbs(file) {
		root = "/"
	}
	return (&url.URL{Scheme: "file", Path: path.Join(root, filepath.ToSlash(file))}).String()
}

// schemaFiles loads schemas through the suite, and never from the network.
type schemaFiles struct {
	read func(path string) ([]byte, error)
	// loaded holds every schema read, by path, for the fingerprint.
	loaded map[string]any
}

// Load implements jsonschema.URLLoader.
func (f *schemaFiles) Load(address string) (any, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" {
		return nil, errors.New("it is not a local file")
	}
	file, err := jsonschema.FileLoader{}.ToFile(address)
	if strings.HasPrefix(parsed.Path, "/_/") {
		file, err = filepath.Rel(strings.TrimPrefix(schemaRoot, "file://"), parsed.Path)
	}
	if err != nil {
		return nil, err
	}
	return f.load(file)
}

func (f *schemaFiles) load(file string) (any, error) {
	data, err := f.read(file)
	if err != nil {
		return nil, err
	}
	root, err := yamltree.Parse(file, data)
	if err != nil {
		return nil, err
	}
	schema := root.Value()
	if f.loaded == nil {
		f.loaded = map[string]any{}
	}
	f.loaded[filepath.ToSlash(file)] = schema
	return schema, nil
}

// mismatch says why an output does not meet the schema, or is "".
func (o schemaOptions) mismatch(schema *jsonschema.Schema, output string) string {
	output = text.NFC(output)
	if !o.Embedded {
		value, err := parseOutput(output, o.Unfence)
		if err != nil {
			return err.Error()
		}
		return describeViolations(schema, value)
	}
	reason, kinds := "the output holds no JSON object", []string{"{"}
	if asksFor(schema, "array", 0) {
		if reason, kinds = "the output holds no JSON array", []string{"["}; asksFor(schema, "object", 0) {
			reason, kinds = "the output holds no JSON object or array", []string{"{", "["}
		}
	}
	for _, brackets := range kinds {
		for value := range embeddedValues(output, brackets) {
			if reason = describeViolations(schema, value); reason == "" {
				return ""
			}
		}
	}
	return reason
}

// asksFor reports whether a schema, or one that it refers to or combines, names this type for the value itself.
func asksFor(schema *jsonschema.Schema, kind string, depth int) bool {
	const maxDepth = 6 // references may form a loop
	if schema == nil || depth > maxDepth {
		return false
	}
	if schema.Types != nil {
		return slices.Contains(schema.Types.ToStrings(), kind)
	}
	parts := slices.Concat([]*jsonschema.Schema{schema.Ref}, schema.AllOf, schema.AnyOf, schema.OneOf)
	return slices.ContainsFunc(parts, func(part *jsonschema.Schema) bool { return asksFor(part, kind, depth+1) })
}

// describeViolations lists the first few ways in which a value breaks the schema.
func describeViolations(schema *jsonschema.Schema, value any) string {
	if number := oversizedNumber(value); number != "" {
		return "the number " + eval.Clip(number, 30) + " is too large or too small to check"
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(value))
	if !failed {
		return ""
	}
	reasons := leafErrors(failure)
	slices.Sort(reasons) // properties are checked in no fixed order
	return text.JoinFirst(reasons, 3)
}

func leafErrors(failure *jsonschema.ValidationError) (reasons []string) {
	if len(failure.Causes) == 0 {
		return []string{eval.Clip(strings.TrimPrefix(failure.Error(), "at '': "), 160)}
	}
	for _, cause := range failure.Causes {
		reasons = append(reasons, leafErrors(cause)...)
	}
	return reasons
}
