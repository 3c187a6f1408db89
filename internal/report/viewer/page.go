// Package viewer shows recordings in a browser: served on loopback, or as one page that holds its data. The page only
// draws. Every state in it comes from package playback.
package viewer

import (
	"crypto/rand"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"path"
)

//go:embed web/page.html web/style.css web/src/*.js
var web embed.FS

var pageTemplate = template.Must(template.ParseFS(web, "web/page.html"))

// packedFile is one recording inside a page: its excerpt as JSON, gzipped, in base64.
type packedFile struct {
	Name string `json:"name"`
	Data string `json:"data,omitempty"`
	// Error is why the recording could not be opened.
	Error string `json:"error,omitempty"`
}

// writePage writes the viewer with its style and scripts inside. The page asks its server for a file that has no data.
func writePage(out io.Writer, files []packedFile, served bool) error {
	style, _ := web.ReadFile("web/style.css") // reading what is embedded cannot fail
	scripts, _ := fs.Glob(web, "web/src/*.js")
	// An import map lets the modules stay as they are written, with no bundler.
	modules := map[string]string{}
	for _, name := range scripts {
		script, _ := web.ReadFile(name)
		modules["viewer/"+path.Base(name)] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(script)
	}
	imports, err := json.Marshal(map[string]map[string]string{"imports": modules})
	if err != nil {
		return err
	}
	nonce := rand.Text()
	importMap := `<script type="importmap" nonce="` + nonce + `">` + string(imports) + `</script>`
	return pageTemplate.Execute(out, struct {
		Nonce     string
		Served    bool
		Style     template.CSS
		ImportMap template.HTML
		Files     []packedFile
	}{nonce, served, template.CSS(style), template.HTML(importMap), files})
}
