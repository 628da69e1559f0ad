package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/assay/assay/internal/report"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/base.css
	baseStyle string
	//go:embed assets/parts.css
	partsStyle string
	//go:embed assets/charts.css
	chartsStyle string
	//go:embed assets/keys.js
	keysScript string
	//go:embed assets/file.js
	fileScript string
)

// assets stand inside each page, which so needs no second request, and the policy allows them alone.
type assets struct {
	Style  template.HTML
	Script template.HTML
	policy string
}

func newAssets(script, imageSources string) assets {
	// A browser reads CRLF, which a checkout on Windows may have, as LF before it takes the hash.
	style := strings.ReplaceAll(baseStyle+partsStyle+chartsStyle, "\r", "")
	script = strings.ReplaceAll(script, "\r", "")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return assets{
		Style: template.HTML("<style>" + style + "</style>"), Script: template.HTML(`<script type="module">` + script + "</script>"),
		policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src %s; base-uri 'none'",
			hash(style), hash(script), imageSources),
	}
}

var (
	servedAssets = sync.OnceValue(func() assets { return newAssets(keysScript, "'self' data:") })
	fileAssets   = sync.OnceValue(func() assets { return newAssets(keysScript+fileScript, "data:") })
	templates    = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(templateFuncs()).ParseFS(templateFiles, "templates/*.html"))
	})
)

// page is a view's answer: a template with its data, or a redirect.
type page struct {
	template string
	data     any
	status   int
	redirect string

	// Section is the entry of the menu that the page belongs to.
	Title, Section string
	// Served pages have the menu.
	Served, SignedIn bool
	// Cases is set in a file, which carries them all and its own policy.
	Cases *fileCases
}

func (p *page) render() ([]byte, error) {
	main, err := renderTemplate(p.template, p.data)
	if err != nil {
		return nil, err
	}
	a := servedAssets()
	if p.Cases != nil {
		a = fileAssets()
	}
	p.Title = report.OneLine(p.Title)
	var out bytes.Buffer
	err = templates().ExecuteTemplate(&out, "layout", map[string]any{"Page": p, "Main": main, "Assets": a, "Policy": a.policy})
	return out.Bytes(), err
}

// renderTemplate draws a template, and spells out the characters that would hide or reorder the text in it.
func renderTemplate(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return template.HTML(report.Clean(out.String())), err
}
