package userfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// earlierName is the folder below which each earlier run has a numbered one.
const earlierName = "earlier"

// IsEarlier reports whether a folder, by its path below one that is being read, holds a run that was set aside.
func IsEarlier(name string) bool {
	parent, number := path.Split(filepath.ToSlash(name))
	_, err := strconv.ParseUint(number, 10, 32)
	return err == nil && path.Base(parent) == earlierName
}

// nextNumber is one more than the highest that follows a prefix in a folder's names, so that the order of runs holds
// when a user deletes the oldest.
func nextNumber(dir, prefix string) string {
	entries, _ := os.ReadDir(dir) // there may be none yet
	highest := 0
	for _, entry := range entries {
		text, found := strings.CutPrefix(entry.Name(), prefix)
		if number, err := strconv.Atoi(text); found && err == nil {
			highest = max(highest, number)
		}
	}
	return strconv.Itoa(highest + 1)
}

// leftInFolder lists, by path, what earlier runs left in the folder.
func (p *Plan) leftInFolder() []Output {
	folder := p.request.Folder
	// A link under a name that this run does not write is the user's own.
	left := slices.DeleteFunc(folder.present(), func(o Output) bool { return isLink(o.Path) })
	left = append(left, folder.outputs()...)
	for _, output := range p.request.Files {
		if folder.has(output.Path) {
			output.Path = filepath.Join(folder.Path, filepath.Base(realPath(output.Path)))
			left = append(left, output)
		}
	}
	left = slices.DeleteFunc(left, func(o Output) bool { return !o.Kind.holds(o.Path) })
	slices.SortStableFunc(left, func(a, b Output) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(left, func(a, b Output) bool { return a.Path == b.Path })
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// setAsideFolder moves an earlier run to earlier/N. What this command reads is copied, so that it is in both places.
func (p *Plan) setAsideFolder() error {
	folder := p.request.Folder
	if folder.Path == "" {
		return nil
	}
	if folder.shared {
		return setAsideWorkers(folder.Path)
	}
	left := p.leftInFolder()
	if !slices.ContainsFunc(left, func(o Output) bool { return !p.reads(o) }) {
		return nil
	}
	earlier := filepath.Join(folder.Path, earlierName)
	dir := filepath.Join(earlier, nextNumber(earlier, ""))
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return cannotSetAside(folder.Path, err)
	}
	var failures error
	for _, output := range left {
		err := move(output.Path, filepath.Join(dir, filepath.Base(output.Path)), p.reads(output))
		failures = errors.Join(failures, cannotSetAside(output.Path, err))
	}
	return failures
}

// setAsideWorkers deals with the folders of workers that have ended, since a worker learns its index only with a test.
func setAsideWorkers(shared string) error {
	entries, _ := os.ReadDir(shared) // it was just locked
	var failures error
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workerPrefix) {
			continue
		}
		ended := &Plan{request: Request{Folder: RunFolder("", filepath.Join(shared, entry.Name()))}}
		if len(ended.leftInFolder()) == 0 {
			continue
		}
		lock, err := lockFolder(ended.request.Folder)
		if err == nil { // otherwise its worker is still there
			failures = errors.Join(failures, ended.setAsideFolder())
			lock.release()
		}
	}
	return failures
}

func (p *Plan) reads(output Output) bool {
	inInput := func(input string) bool { return input != "" && within(output.Path, input) }
	return p.isInput(output.Path) || (output.Kind.readable && slices.ContainsFunc(p.request.Inputs, inInput))
}

func move(from, to string, keep bool) error {
	if !keep && !isLink(from) {
		return os.Rename(from, to)
	}
	if err := copyFile(from, to); err != nil || keep {
		return err
	}
	return os.Remove(realPath(from)) // the link stays, and leads to the new run's file
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := create(to, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}

// setAsideLooseFiles takes care of the outputs that do not lie in the folder.
func (p *Plan) setAsideLooseFiles() (err error) {
	folder := p.request.Folder
	for _, output := range p.request.Files {
		inAFolder := folder.has(output.Path) || folder.reserves(output.Path) || belongsToAnotherRun(output.Path)
		if !inAFolder && !p.isInput(output.Path) {
			err = errors.Join(err, output.setAside())
		}
	}
	return err
}

// setAside renames an earlier report to FILE.earlier-N. A recording keeps the name that the user gave it.
func (o Output) setAside() error {
	if o.Kind.derived || o.Kind == Recording || !o.Kind.holds(o.Path) {
		return nil
	}
	from := realPath(o.Path)
	prefix := filepath.Base(from) + "." + earlierName + "-"
	dir := filepath.Dir(from)
	return cannotSetAside(o.Path, os.Rename(from, filepath.Join(dir, prefix+nextNumber(dir, prefix))))
}

func cannotSetAside(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot set aside what an earlier run left in %s: %w", path, err)
}
