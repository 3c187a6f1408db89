package safe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces a file in one step, and makes its folder if need be. What is not a plain file, such as a pipe
// or a link, is written through instead.
func WriteFile(path string, content []byte) error {
	if err := writeFile(path, content); err != nil {
		if onPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = onPath.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o644)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if _, err = draft.Write(content); err == nil {
		_ = draft.Chmod(0o644) // some file systems have no modes
		err = draft.Sync()
	}
	if closeErr := draft.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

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
