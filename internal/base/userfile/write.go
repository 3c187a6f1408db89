// Package userfile handles the files that users name. Every output is planned by Open before anything starts, so
// that none replaces an input, another output, another program's file, or what an earlier run found.
package userfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The umask alone takes permissions away.
const (
	fileMode   fs.FileMode = 0o666
	folderMode fs.FileMode = 0o777
)

// Write replaces a file in one step, and makes its folder if need be. It follows a link, and appends to a pipe or a
// device. It asks nothing of what it replaces, so a path that a user chose goes through Kind.Write instead.
func Write(path string, content []byte) error {
	if isStream(path) {
		return cannotWrite(path, appendTo(path, content))
	}
	return cannotWrite(path, replace(realPath(path), content))
}

func appendTo(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return cmp.Or(err, file.Close())
}

func replace(path string, content []byte) error {
	mode := fileMode
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	draft, err := create(draftIn(filepath.Dir(path)), mode)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func draftIn(dir string) string { return filepath.Join(dir, ".trainbot-"+rand.Text()) }

// Create makes a new file for a recording, and its folder if need be. It fails if the name is taken.
func Create(path string) (*os.File, error) {
	file, err := create(realPath(path), fileMode)
	if errors.Is(err, fs.ErrExist) {
		return nil, neverOverwritten(path)
	}
	return file, cannotWrite(path, err)
}

func neverOverwritten(path string) error {
	return fmt.Errorf("%s exists, and a recording is never overwritten; remove it or name another file", path)
}

func create(path string, mode fs.FileMode) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// WriteNumbered writes a new file in a folder, with the lowest free number between a prefix and a suffix, and returns
// its path. It never overwrites, even when several processes share the folder. A number is free only if no file has it
// with any extension, so the files that go with this one can have it too.
func WriteNumbered(dir, prefix, suffix string, content []byte) (string, error) {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return "", cannotWrite(dir, err)
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed may still take new files
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))] = true
	}
	for number := 1; ; number++ {
		if taken[fmt.Sprint(prefix, number)] {
			continue
		}
		path := filepath.Join(dir, fmt.Sprint(prefix, number, suffix))
		file, err := create(path, fileMode)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", cannotWrite(path, err)
		}
		if err := cmp.Or(file.Close(), replace(path, content)); err != nil {
			_ = os.Remove(path) // it holds nothing
			return "", cannotWrite(path, err)
		}
		return path, nil
	}
}

// CheckFolder finds out whether files can be made in a folder, which need not exist yet. It leaves nothing behind.
func CheckFolder(dir string) error { return cannotWrite(dir, probe(realPath(dir))) }

func probe(dir string) error {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return probe(filepath.Dir(dir))
	}
	draft, err := create(draftIn(dir), fileMode)
	if err != nil {
		return err
	}
	return cmp.Or(draft.Close(), os.Remove(draft.Name()))
}

// cannotWrite names the path as the user gave it, in place of a draft's or a link's target.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}
