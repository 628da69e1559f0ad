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
	//go:embed assets/case.css
	caseStyle string
	//go:embed assets/keys.js
	keysScript string
	//go:embed assets/file.js
	fileScript string
)

// assets are the style and script, inlined in each page so that it needs no second request.
// policy is a Content-Security-Policy that allows only these two.
type assets struct {
	Style  template.HTML
	Script template.HTML
	policy string
}

func newAssets(script, imageSources string) assets {
	// A checkout on Windows may have CRLF, and browsers turn that into LF before they compute the hash.
	style := strings.ReplaceAll(baseStyle+partsStyle+chartsStyle+caseStyle, "\r", "")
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

// page is what a pageHandler returns: a template with its data, or a redirect.
type page struct {
	template string
	data     any
	status   int
	redirect string

	// Section is the entry of the menu that the page belongs to.
	Title, Section string
	// Served is set for a server's pages, which have the menu. SignedIn adds the sign-out button.
	Served, SignedIn bool
	// Cases is set only for an HTML file, which holds every case and its own Content-Security-Policy.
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

// renderTemplate executes a template. It escapes the control characters that could hide or reorder text.
func renderTemplate(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return template.HTML(report.EscapeControls(out.String())), err
}
