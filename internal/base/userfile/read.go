package userfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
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
