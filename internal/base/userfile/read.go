package userfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a file that may be no larger than limit.
func ReadFile(files fs.FS, path string, limit int64) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(content)) > limit {
		err = fmt.Errorf("%s is larger than the limit of %d bytes", path, limit)
	}
	return content, err
}

// Disk is the file system with ordinary paths, absolute or relative, which os.DirFS refuses.
type Disk struct{}

// Open implements fs.FS.
func (Disk) Open(path string) (fs.File, error) { return os.Open(path) }

// Decode reads a file that a user saved as UTF-8: it drops a byte order mark, and converts UTF-16 that has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// EncodingError names the first line of a file that is not text.
type EncodingError struct{ Line int }

func (e *EncodingError) Error() string {
	return fmt.Sprintf("line %d is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8", e.Line)
}

// Text decodes a whole file and ends its lines with "\n". Another encoding is an *EncodingError, never a guess.
func Text(content []byte) (string, error) {
	decoded, err := io.ReadAll(Decode(bytes.NewReader(content)))
	if err != nil {
		return "", err
	}
	text, number := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", &EncodingError{number}
		}
	}
	return text, nil
}

// ReadText is ReadFile followed by Text. Its errors name the file.
func ReadText(files fs.FS, path string, limit int64) (string, error) {
	content, err := ReadFile(files, path, limit)
	if err != nil {
		return "", err
	}
	text, err := Text(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
