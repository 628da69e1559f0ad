package e2e

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

const module = "github.com/assay/assay/"

// layers is the table of docs/architecture.md. A package may import those of a later layer, and its own subpackages.
var layers = [][]string{
	{"cmd", "monitor", "root", "assaytest"},
	{"cli", "web"},
	{"app"},
	{"production", "cluster"},
	{"report", "notify"},
	{"gate", "pairwise", "calibrate", "runner", "failures", "logs"},
	{"suite"},
	{"metric", "target", "dataset"},
	{"llm", "store", "runfile", "otlp", "event"},
	{
		"subprocess", "yamltree", "sandbox", "encoder", "template", "secret", "verbose", "watch",
		"atomicfile", "git", "interrupt", "lockfile", "retryafter", "spool",
	},
	{"eval", "stats", "problem", "lazy", "version"},
}

// sideways lists every import within a layer.
var sideways = []string{
	"assaytest → root",
	"atomicfile → interrupt",
	"calibrate → pairwise",
	"cli → web",
	"encoder → atomicfile",
	"encoder → interrupt",
	"encoder → retryafter",
	"eval → lazy", "eval → problem",
	"event → llm",
	"notify → report",
	"otlp → event", "otlp → llm",
	"production → cluster",
	"sandbox → subprocess",
	"subprocess → secret",
	"verbose → secret",
}

// confined gives the only packages that may import each of these, or anything under it.
var confined = map[string][]string{
	"github.com/spf13":                    {"cli"},
	"github.com/aws/aws-sdk-go-v2/config": {"llm/provider"},
	"github.com/Azure/azure-sdk-for-go":   {"llm/provider"},
	"golang.org/x/oauth2":                 {"llm/provider"},
	module + "internal/llm/provider":      {"llm/provider", "cmd", "root"},
	module + "internal/testkit":           {"testkit"},
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	list := exec.Command(testkit.Program(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testkit.Root()
	short := func(path string) string {
		if path+"/" == module {
			return "root"
		}
		return strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/")
	}
	under := func(path, parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }
	layerOf := func(path string) (name string, layer int) {
		name, _, _ = strings.Cut(short(path), "/")
		return name, slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) })
	}
	found := map[string]bool{}
	for line := range strings.Lines(string(testkit.Must(list.Output()))) {
		paths := strings.Fields(line)
		from, fromLayer := layerOf(paths[0])
		if from == "testkit" || from == "e2e" {
			continue
		}
		if fromLayer < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths[1:] {
			for library, allowed := range confined {
				if under(path, library) && !slices.ContainsFunc(allowed, func(name string) bool { return under(short(paths[0]), name) }) {
					t.Errorf("%s imports %s, which only %v may", short(paths[0]), path, allowed)
				}
			}
			switch to, toLayer := layerOf(path); {
			case !strings.HasPrefix(path+"/", module) || to == from:
			case from == "monitor":
				t.Errorf("the client imports %s, and should need nothing of ours", path)
			case toLayer == fromLayer:
				found[from+" → "+to] = true
			case toLayer < fromLayer && to != "monitor": // The server shares the client's rule for sampling.
				t.Errorf("%s imports %s, which is above it", short(paths[0]), short(path))
			}
		}
	}
	testkit.Equal(t, "imports within a layer", slices.Sorted(maps.Keys(found)), sideways)
}
