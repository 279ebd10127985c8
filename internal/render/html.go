package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"

	"github.com/releaseproof/releaseproof/pkg/report"
)

const maxHTMLValue = 20_000

//go:embed page.html
var pageTemplate string

// writeHTML writes one page that needs no script and no network, and forbids both.
func writeHTML(out *bytes.Buffer, p Page) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"label": Label,
		"upper": func(result report.Result) string { return strings.ToUpper(string(result)) },
		"cut":   func(text string) string { return cut(text, maxHTMLValue) },
		"isResult": func(cell string) bool {
			_, known := colors[cell]
			return known
		},
		"lower": strings.ToLower,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(out, p)
}
