package userfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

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
