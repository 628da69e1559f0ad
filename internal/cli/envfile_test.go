package cli

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/testkit"
)

func TestAnEnvFileIsReadAsPeopleSaveIt(t *testing.T) {
	t.Setenv("FROM_SHELL", `it's "$5"`)
	const clean = "KEY=sk-1\nURL=http://h/#a\n"
	for name, text := range map[string]string{
		"clean":               clean,
		"CRLF and a BOM":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16, as from >":   testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no last line break":  strings.TrimSpace(clean),
		"as a shell script":   "#!/bin/sh\n\nexport KEY='sk-1' # mine\n  export URL = \"http://h/#a\"\t\n",
		"the last entry wins": "KEY=old\n" + clean,
	} {
		got, err := readEnvFile(testkit.Write(t, t.TempDir(), ".env", text))
		testkit.Equal(t, name, []any{got, err}, []any{map[string]string{"KEY": "sk-1", "URL": "http://h/#a"}, nil})
	}
	got := testkit.Must(readEnvFile(testkit.Write(t, t.TempDir(), ".env", "A=1\nB=${A}/${FROM_SHELL}\nC='${A}'\nD=  # fill me in\n")))
	testkit.Equal(t, "references", []string{got["B"], got["C"], got["D"]}, []string{`1/it's "$5"`, "${A}", ""})
}

func TestADollarInAnEnvFileLosesNoText(t *testing.T) {
	t.Setenv("FROM_SHELL", "shell")
	for typed, want := range map[string]string{
		`pa$SWORD1x`: "pa$SWORD1x", `"pa$5x"`: "pa$5x", `$2b$12$KIX`: "$2b$12$KIX", `p$$w$`: "p$$w$", `$(date)`: "$(date)",
		`\$FROM_SHELL`: "$FROM_SHELL", `"\$FROM_SHELL"`: "$FROM_SHELL", `'$FROM_SHELL'`: "$FROM_SHELL", `'C:\new\$dir'`: `C:\new\$dir`,
		`$FROM_SHELL/a`: "shell/a", `$FROM_SHELLx`: "$FROM_SHELLx", `${lower}`: "earlier", `a${NO_SUCH}b`: "ab",
		`"a\n$lower"`:             "a\nearlier",
		`${NO_SUCH:-http://h}/v1`: "http://h/v1", `${FROM_SHELL:-b}`: "shell", `${lower:-b}`: "earlier", `${NO_SUCH:-$lower}`: "earlier",
	} {
		got, err := readEnvFile(testkit.Write(t, t.TempDir(), ".env", "lower=earlier\nKEY="+typed))
		testkit.Equal(t, typed, []any{got, err}, []any{map[string]string{"lower": "earlier", "KEY": want}, nil})
	}
}

func TestABadEnvFileGivesItsLineAndNoKey(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nPEM=\"x\ny\"\nwhat?\nKEY=canary\n": ".env:4:",
		"A=1\nKEY=\"canary\nB=2\n":               ".env:2:",
		"A=1\nset KEY=canary\n":                  ".env:2:",
		"A=1\nsk-canary":                         ".env:2:",
		strings.Repeat("A=canary\n", 30_000):     "larger than 256 KiB",
	} {
		_, err := readEnvFile(testkit.Write(t, t.TempDir(), ".env", text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}
