package userfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Output is a file that a command will write.
type Output struct {
	// Flag is how the user asked for it, as in "--json".
	Flag string
	Path string
	Kind *Kind
}

// Request is all that a command will read and write.
type Request struct {
	// Inputs are files or folders. Those that they name in turn need not be listed, since no such file is of a Kind.
	Inputs []string
	Files  []Output
	Folder Folder
}

// Plan is a Request that is safe to carry out. It holds the folder until Close.
type Plan struct {
	request Request
	// planned has the outputs that have passed their checks.
	planned []Output
	lock    *folderLock
}

// Open takes the folder, sets aside what an earlier run left, and checks every output. It sets aside even if it then
// refuses an output, so that a command which cannot start leaves no old pass on top.
func Open(request Request) (*Plan, error) {
	p := &Plan{request: request}
	if folder := &p.request.Folder; folder.Path != "" {
		folder.Path = filepath.Clean(folder.Path)
		var err error
		if p.lock, err = lockFolder(*folder); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", folder.Flag, err), p.setAsideLooseFiles())
		}
	}
	err := errors.Join(p.setAsideFolder(), p.setAsideLooseFiles())
	for _, output := range p.request.Folder.outputs() {
		err = errors.Join(err, p.Add(output))
	}
	for _, output := range request.Files {
		err = errors.Join(err, p.addFile(output))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close gives the folder back. It may be called again, and on nil.
func (p *Plan) Close() {
	if p != nil && p.lock != nil {
		p.lock.release()
		p.lock = nil
	}
}

func (p *Plan) addFile(output Output) error {
	if folder := p.request.Folder; folder.reserves(output.Path) {
		return fmt.Errorf("%s: %s is also written by %s; name another file", output.Flag, output.Path, folder.Flag)
	}
	if !p.request.Folder.has(output.Path) && belongsToAnotherRun(output.Path) {
		return fmt.Errorf("%s: %w", output.Flag, inUse(filepath.Dir(output.Path)))
	}
	return p.Add(output)
}

// Add checks one more output, whose name was not known to Open.
func (p *Plan) Add(output Output) error {
	if isStream(output.Path) {
		return nil
	}
	if err := p.check(output); err != nil {
		return fmt.Errorf("%s: %w", output.Flag, err)
	}
	p.planned = append(p.planned, output)
	return nil
}

func (p *Plan) check(output Output) error {
	path := output.Path
	if p.isInput(path) {
		return fmt.Errorf("%s is also an input; write elsewhere", path)
	}
	for _, other := range p.planned {
		if sameFile(path, other.Path) || within(path, other.Path) || within(other.Path, path) {
			return fmt.Errorf("%s collides with %s, which %s writes; write elsewhere", path, other.Path, other.Flag)
		}
	}
	if strings.HasSuffix(filepath.ToSlash(path), "/") {
		return fmt.Errorf("cannot write %s: it names a folder", path)
	}
	if _, err := os.Stat(path); err == nil && output.Kind == Recording {
		return neverOverwritten(path)
	}
	if err := output.Kind.checkReplaces(path); err != nil {
		return err
	}
	return cannotWrite(path, checkWritable(path))
}

func checkWritable(path string) error {
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = file.Close() // nothing was written
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return probe(filepath.Dir(realPath(path)))
}

func (p *Plan) isInput(path string) bool {
	return slices.ContainsFunc(p.request.Inputs, func(input string) bool { return sameFile(input, path) })
}

// Save writes an output that is written once. If another run has written it since Open, that file is set aside.
func (o Output) Save(content []byte) error {
	if err := o.setAside(); err != nil {
		return err
	}
	return o.Kind.Write(o.Path, content)
}
