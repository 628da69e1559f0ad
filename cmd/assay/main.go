// Command assay runs a golden set, scores it, gates a change and watches production.
package main

import (
	"os"

	_ "github.com/assay/assay/cmd/assay/headroom" // fewer garbage collections
	"github.com/assay/assay/internal/cli"
	"github.com/assay/assay/internal/llm/provider"
)

// version is set by the release build.
var version string

func main() { os.Exit(cli.Main(provider.Dial, version)) }
