package suite

import (
	"encoding/json"

	"github.com/assay/assay/internal/document"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/registry"
)

// Schema returns the JSON Schema of suites, for editors. It covers every key
// with its type and limits; what depends on two keys or on a file is left to Load.
func Schema() []byte {
	schema := document.SchemaOf(new(defaults("")), &metricEntries{})
	properties := schema["properties"].(document.Schema)
	metrics := document.ListOf(document.Schema{"$ref": "#/definitions/metric"})
	metrics["description"] = properties["metrics"].(document.Schema)["description"]
	properties["metrics"] = metrics
	schema["$schema"], schema["title"], schema["type"] = "http://json-schema.org/draft-07/schema#", "assay suite", "object"
	schema["patternProperties"] = document.Schema{"^x-": document.Schema{"description": "Your own key, to hold YAML anchors."}}
	schema["definitions"] = metricSchemas()
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // a default that is no JSON value is a fault of the code
	}
	return append(text, '\n')
}

// metricSchemas picks a type's options with if and then, so that an editor
// names the one key at fault rather than every type that does not match.
func metricSchemas() document.Schema {
	definitions := document.Schema{}
	var names, byType []document.Schema
	for _, t := range registry.Types() {
		options := document.SchemaOf(&metric.Common{}, t.Options())
		options["description"] = t.Summary
		definitions[t.Name] = options
		names = append(names, document.Schema{"const": t.Name, "description": t.Summary})
		byType = append(byType, document.Schema{
			"if":   document.Schema{"properties": document.Schema{"type": document.Schema{"const": t.Name}}, "required": []string{"type"}},
			"then": document.Schema{"$ref": "#/definitions/" + t.Name},
		})
	}
	name := document.Schema{"$ref": "#/definitions/type"}
	definitions["type"] = document.Schema{"type": "string", "oneOf": names}
	definitions["metric"] = document.Schema{"anyOf": []document.Schema{
		name, {"type": "object", "properties": document.Schema{"type": name}, "required": []string{"type"}, "allOf": byType},
	}}
	return definitions
}
