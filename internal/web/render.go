package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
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
	//go:embed assets/served.js
	servedScript string
	//go:embed assets/words.js
	wordsScript string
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
	servedAssets = sync.OnceValue(func() assets { return newAssets(keysScript+servedScript, "'self' data:") })
	fileAssets   = sync.OnceValue(func() assets { return newAssets(keysScript+wordsScript+fileScript, "data:") })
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
	cookie   *http.Cookie

	// Section is the entry of the menu that the page belongs to.
	Title, Section string
	// Served is set for a server's pages, which have the menu. SignedIn adds the sign-out button.
	Served, SignedIn bool
	// InFile is set for an HTML file, which holds its cases and its own Content-Security-Policy.
	InFile bool
	// Update, if set, is the address of newer or fuller content, which replaces the page's after Delay seconds.
	Update string
	Delay  int
}

func (p *page) render() ([]byte, error) {
	main, err := renderTemplate(p.template, p.data)
	if err != nil {
		return nil, err
	}
	a := servedAssets()
	if p.InFile {
		a = fileAssets()
	}
	p.Title = report.OneLine(p.Title)
	var out bytes.Buffer
	err = templates().ExecuteTemplate(&out, "layout", map[string]any{"Page": p, "Main": main, "Assets": a, "Policy": a.policy})
	return out.Bytes(), err
}

// ordinaryControls are those that ordinary text has: line breaks, tabs, and the marks that give punctuation its direction.
const ordinaryControls = "\n\t\u200e\u200f\u061c"

// renderTemplate executes a template. It escapes the control characters that could hide or reorder text.
func renderTemplate(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return template.HTML(report.EscapeControlsExcept(out.String(), ordinaryControls)), err
}
