package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

const maxEnvFileBytes = 256 << 10

// envFile is the file of variables that every command reads.
type envFile struct {
	path string
	// named is true if --env-file gave the path.
	named bool
	// state completes a sentence about the file for a variable that it did not give, such as "which does not exist".
	state string
	// values is all that the file holds, and filled the names that were taken from it.
	values map[string]string
	filled []string
}

// loadEnvFile fills the variables that are unset. Called again, it first takes back what it filled. A .env that the user
// did not name may be meant for another program, so being unable to read it is only a warning.
func (c *console) loadEnvFile() error {
	f := &c.envFile
	for _, name := range f.filled {
		_ = os.Unsetenv(name)
	}
	var err error
	f.filled, f.state = nil, ""
	switch info, statErr := os.Stat(f.path); {
	case !f.named && (errors.Is(statErr, fs.ErrNotExist) || statErr == nil && info.IsDir()): // A virtualenv may have this name.
		f.values, f.state = nil, ", which does not exist"
	default:
		f.values, err = readEnvFile(f.path)
	}
	for name, value := range f.values {
		if _, set := os.LookupEnv(name); !set && os.Setenv(name, value) == nil {
			f.filled = append(f.filled, name)
		}
	}
	if err != nil && !f.named {
		f.state = ", which could not be read"
		c.Warn("no variable was taken from " + err.Error())
		return nil
	}
	return err
}

var (
	// godotenv takes a comment that follows an empty value for the value.
	commentOnly = lazy.Regexp(`(?m)^([\w. \t]+=)[ \t]+#.*$`)
	// reference matches ${NAME}, ${NAME:-default} and $NAME, with dollarMark for the $.
	reference = lazy.Regexp(`\x00(?:\{(\w+)(?::-([^}]*))?\}|([A-Za-z_]\w*))`)
)

// godotenv's own expansion does not see the environment, and drops part of a key such as pa$5word. So it is
// given every $ as dollarVariable, which it turns into dollarMark wherever the quoting allows a reference.
const (
	dollarName     = "ASSAY_DOLLAR"
	dollarVariable = "${" + dollarName + "}"
	dollarMark     = "\x00"
)

func readEnvFile(path string) (map[string]string, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxEnvFileBytes+1))
	}
	if err != nil {
		return nil, yamltree.ReadProblem(path, err, "check the path, or name another file with --env-file")
	}
	if len(data) > maxEnvFileBytes {
		return nil, problem.InFile(path, fmt.Sprintf("the file is larger than %d KiB", maxEnvFileBytes>>10),
			"check that this is the right file")
	}
	text := commentOnly().ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "$1") + "\n"
	values := map[string]string{}
	entry, start, number := "", 1, 0 // An entry in quotes may span lines.
	for line := range strings.Lines(text) {
		number++
		entry += strings.ReplaceAll(line, "$", dollarVariable)
		parsed, err := godotenv.Unmarshal(dollarName + "='" + dollarMark + "'\n" + entry)
		if err != nil && strings.HasPrefix(err.Error(), "unterminated") {
			continue
		}
		hasSpace := func(name string) bool { return strings.Contains(name, " ") }
		if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(parsed)), hasSpace) {
			break // The error's text quotes the entry, key and all.
		}
		delete(parsed, dollarName)
		for name, value := range parsed {
			values[name] = expand(value, values)
		}
		entry, start = "", number+1
	}
	if entry != "" {
		return nil, problem.At(problem.Position{File: path, Line: start},
			"this line is not NAME=value, or its quote is never closed", "correct it, or start it with #")
	}
	return values, nil
}

// expand replaces the references in a value, from the earlier lines or else the environment. A $NAME that is not set stays as typed.
func expand(value string, earlier map[string]string) string {
	value = reference().ReplaceAllStringFunc(strings.ReplaceAll(value, dollarVariable, "$"), func(typed string) string {
		match := reference().FindStringSubmatch(typed)
		braced, fallback, bare := match[1], match[2], match[3]
		found, set := earlier[braced+bare]
		if !set {
			found, set = os.LookupEnv(braced + bare)
		}
		if !set && bare != "" {
			return typed
		}
		return cmp.Or(found, expand(fallback, earlier))
	})
	return strings.ReplaceAll(value, dollarMark, "$")
}

// unsetVariable matches how every package words the problem of a variable that it needs.
var unsetVariable = lazy.Regexp(`^(?:.*\s)??(?:variable (\w+)|([A-Z][A-Z0-9_]+)) is not set`)

// sayWhereItLooked adds to each problem of a missing variable the places that it was not in.
func (f *envFile) sayWhereItLooked(problems problem.List) problem.List {
	problems = slices.Clone(problems)
	absolute, _ := filepath.Abs(f.path)
	for i, p := range problems {
		match := unsetVariable().FindStringSubmatch(p.Cause)
		if match == nil || f.path == "" {
			continue
		}
		name := cmp.Or(match[1], match[2])
		if f.values[name] != "" && os.Getenv(name) == "" {
			problems[i].Fix = fmt.Sprintf("unset %s: it is empty in the environment, which wins over the value in %s", name, absolute)
		} else {
			problems[i].Fix += fmt.Sprintf("\n  assay looked in the environment and in %s%s", absolute, f.state)
		}
	}
	return problems
}
