package safe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteNumbered writes a new file in a folder, with the lowest free number between a prefix and a suffix, and returns
// its path. It never overwrites, even when several processes share the folder.
func WriteNumbered(dir, prefix, suffix string, content []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path := filepath.Join(dir, fmt.Sprint(prefix, number, suffix))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.Write(content)
		return path, errors.Join(err, file.Close())
	}
}
