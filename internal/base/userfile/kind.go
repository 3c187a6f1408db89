package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
)

// headBytes is how much of a file decides its kind.
const headBytes = 64 << 10

// Kind is a purpose for which trainbot writes files. A file is known by how it starts, so that one which an earlier
// release wrote, or a CI cache restored, is known too.
type Kind struct {
	name  string
	start *regexp.Regexp
	// derived files can be made again from their source, so an old one is replaced and not set aside.
	derived bool
	// readable files are what replay, view and play take from a folder.
	readable bool
}

// ServerLogHeading is the first line of a ServerLog.
const ServerLogHeading = "# trainbot: the server's output\n"

// The kinds of output.
var (
	Summary         = kind("a summary", `\{\s*"format": ?\d+,\s*"verdict":`)
	SummaryMarkdown = kind("a summary", `### trainbot \w+: `)
	JUnit           = kind("a JUnit report", `<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="trainbot \w+"`)
	Report          = kind("a report", `<!doctype html>(?s:.*)<title>\w+ · trainbot \w+</title>`)

	Comparison         = kind("a comparison", `\{\s*"format": ?\d+,\s*"passed":`)
	ComparisonMarkdown = kind("a comparison", `### trainbot compare: `)

	ServerLog = kind("a server's output", regexp.QuoteMeta(ServerLogHeading))
	// ReproLog is known by its name alone.
	ReproLog = kind("a server's output", ``)

	Recording = &Kind{name: "a recording", start: startsWith(`TBREC`), readable: true}
	Repro     = &Kind{name: "a repro", start: startsWith(`# Found by trainbot (hunt|soak)`), readable: true}
	Page      = &Kind{
		name: "a viewer's page", start: startsWith(`<!doctype html>(?s:.*)<title>trainbot</title>`), derived: true,
	}
)

func kind(name, start string) *Kind { return &Kind{name: name, start: startsWith(start)} }

func startsWith(pattern string) *regexp.Regexp { return regexp.MustCompile(`\A` + pattern) }

// Exactly is the kind of a file that always has the same text, of up to 64 KiB.
func Exactly(name, text string) *Kind {
	return &Kind{name: name, start: startsWith(regexp.QuoteMeta(text) + `\z`), derived: true}
}

// holds reports whether a path leads to a plain file of this kind.
func (k *Kind) holds(path string) bool {
	if isStream(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	return err == nil && len(head) > 0 && k.start.Match(head)
}

// checkReplaces allows a path that holds nothing, such as a file from mktemp, or a file of this kind.
func (k *Kind) checkReplaces(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || isStream(path):
		return nil
	case err != nil:
		return cannotWrite(path, err)
	case info.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	case info.Size() == 0 || k.holds(path):
		return nil
	}
	return fmt.Errorf("%s exists, and is not %s that trainbot wrote; move it, or write elsewhere", path, k.name)
}

// Write is the function Write, but refuses to replace a file of another kind.
func (k *Kind) Write(path string, content []byte) error {
	if err := k.checkReplaces(path); err != nil {
		return err
	}
	return Write(path, content)
}
