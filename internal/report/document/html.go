package document

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"

	"example.com/trainbot/internal/base/text"
)

//go:embed page.html.tmpl
var pageSource string

// The page has no script and loads nothing, so it works offline and text from a peer has nothing to run in.
var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"text":   text.Line,
	"shown":  func(blocks []Block) []Block { return blocksFor(Page, blocks) },
	"headed": func(columns []Column) bool { return strings.Join(heads(columns), "") != "" },
	"number": Card.number,
	"href":   Link.address,
	"isLast": func(index int, cells []string) bool { return index == len(cells)-1 },
}).Parse(pageSource))

// HTML is the document as one self-contained page.
func (d Document) HTML() ([]byte, error) {
	var out bytes.Buffer
	err := page.Execute(&out, d)
	return out.Bytes(), err
}
