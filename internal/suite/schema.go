package suite

import (
	"encoding/json"

	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/yamltree"
)

// Schema returns the JSON Schema of suites, for editors. It covers every key with its type and limits. Only Load checks what depends on
// two keys or on a file.
func Schema() []byte {
	schema := yamltree.SchemaOf(new(defaults("")), &metricEntries{})
	properties := schema["properties"].(yamltree.Schema)
	metrics := yamltree.ListOf(yamltree.Schema{"$ref": "#/definitions/metric"})
	metrics["description"] = properties["metrics"].(yamltree.Schema)["description"]
	properties["metrics"] = metrics
	schema["$schema"], schema["title"], schema["type"] = "http://json-schema.org/draft-07/schema#", "assay suite", "object"
	schema["patternProperties"] = yamltree.Schema{"^x-": yamltree.Schema{"description": "Your own key, to hold YAML anchors."}}
	schema["definitions"] = metricSchemas()
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // a default that is no JSON value would be a bug in assay
	}
	return append(text, '\n')
}

// metricSchemas selects a type's options with if and then, so that an editor marks the one wrong key instead of listing every type that
// does not match.
func metricSchemas() yamltree.Schema {
	definitions := yamltree.Schema{}
	var names, byType []yamltree.Schema
	for _, t := range registry.Types() {
		options := yamltree.SchemaOf(&metric.Common{}, t.Options())
		options["description"] = t.Summary
		definitions[t.Name] = options
		names = append(names, yamltree.Schema{"const": t.Name, "description": t.Summary})
		byType = append(byType, yamltree.Schema{
			"if":   yamltree.Schema{"properties": yamltree.Schema{"type": yamltree.Schema{"const": t.Name}}, "required": []string{"type"}},
			"then": yamltree.Schema{"$ref": "#/definitions/" + t.Name},
		})
	}
	name := yamltree.Schema{"$ref": "#/definitions/type"}
	definitions["type"] = yamltree.Schema{"type": "string", "oneOf": names}
	definitions["metric"] = yamltree.Schema{"anyOf": []yamltree.Schema{
		name, {"type": "object", "properties": yamltree.Schema{"type": name}, "required": []string{"type"}, "allOf": byType},
	}}
	return definitions
}
