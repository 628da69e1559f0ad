// Package version tells which assay this is.
package version

import (
	"regexp"
	"runtime/debug"
	"slices"
)

// Module is assay's Go module, and also its repository.
const Module = "github.com/assay/assay"

// unreleased names a build that Go knows nothing about, as under go run. Its number is that of the next release.
const unreleased = "0.1.0-dev"

// commit is set by the builds of packages.
var commit string

// OfBuild returns the version that Go recorded for the module, which for a build from a checkout names its commit.
func OfBuild() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(slices.Clip(info.Deps), &info.Main) {
			if m.Path == Module && m.Replace == nil && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return unreleased
}

// Source is where a version's code is in git.
type Source struct {
	// Tag is empty unless the version is a release.
	Tag string
	// Commit may be shortened, and is empty if it is not known.
	Commit string
}

// SourceOf returns the source of this binary, whose version is name.
func SourceOf(name string) Source {
	if match := regexp.MustCompile(`^v?(\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?)$`).FindStringSubmatch(name); match != nil {
		return Source{Tag: "v" + match[1]}
	}
	source := Source{Commit: commit}
	if info, ok := debug.ReadBuildInfo(); ok && source.Commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				source.Commit = setting.Value
			}
		}
	}
	if match := regexp.MustCompile(`\d{14}-([0-9a-f]{12})`).FindStringSubmatch(name); match != nil && source.Commit == "" {
		source.Commit = match[1]
	}
	return source
}
