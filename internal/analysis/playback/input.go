package playback

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/core/capture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

const (
	maxFolderDepth = 3
	maxFolderFiles = 1000
)

// Input is a file to open, or one connection of a capture.
type Input struct {
	// Path is what a user would give to get this input alone. That of a capture's second connection is FILE#2.
	Path string
	// Name is the path below the folder that was given, with slashes, or else the file's own name.
	Name string
	// Connection is set if the input is part of a capture.
	Connection *capture.Connection

	// file is open if the path cannot be read again: it is a pipe, or the temporary recording of a connection.
	file *os.File
	pipe io.Reader
	// end is why the rest of a connection is not in its recording.
	end error
}

var connectionNumber = regexp.MustCompile(`#\d+$`)

// Inputs returns the file at a path, the game's connections if that is a capture, or the recordings in a folder. They
// must be given to CloseInputs.
func Inputs(path string, options Options) ([]Input, error) {
	whole := path
	if _, err := os.Stat(path); err != nil {
		whole = connectionNumber.ReplaceAllString(path, "")
	}
	info, err := os.Stat(whole)
	if err != nil {
		return nil, err
	} else if info.IsDir() {
		return folderInputs(path)
	}
	inputs, err := fileInputs(whole, info.Mode().IsRegular(), options)
	if err != nil || whole == path {
		return inputs, err
	}
	at := slices.IndexFunc(inputs, func(input Input) bool { return input.Path == path })
	if at < 0 {
		CloseInputs(inputs)
		return nil, fmt.Errorf("there is no %s; the last is %s", path, inputs[len(inputs)-1].Path)
	}
	picked := inputs[at]
	CloseInputs(slices.Delete(inputs, at, at+1))
	return []Input{picked}, nil
}

// folderInputs returns the recordings in a folder and in those just below. It passes over the runs that were set aside.
func folderInputs(root string) ([]Input, error) {
	var inputs []Input
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (strings.Count(name, "/") >= maxFolderDepth-1 || userfile.IsEarlier(name)):
			return fs.SkipDir
		case entry.IsDir() || !strings.EqualFold(path.Ext(name), ".tbrec"):
		case len(inputs) == maxFolderFiles:
			return fmt.Errorf("it has more than the limit of %d recordings", maxFolderFiles)
		default:
			inputs = append(inputs, Input{Path: filepath.Join(root, filepath.FromSlash(name)), Name: name})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root, err)
	} else if len(inputs) == 0 {
		return nil, fmt.Errorf("%s has no recording (.tbrec); "+
			"a run writes one for each incident, and all of itself with --record FILE", root)
	}
	// Shorter names first puts incident-2 before incident-10.
	slices.SortFunc(inputs, func(a, b Input) int {
		byFolder := strings.Compare(path.Dir(a.Name), path.Dir(b.Name))
		return cmp.Or(byFolder, len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name))
	})
	return inputs, nil
}

func fileInputs(path string, regular bool, options Options) ([]Input, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(file, 64<<10)
	input, isCapture := Input{Path: path, Name: filepath.Base(path)}, capture.Is(in)
	if !isCapture && !regular {
		input.file, input.pipe = file, in
		return []Input{input}, nil
	}
	defer func() { _ = file.Close() }()
	if !isCapture {
		return []Input{input}, nil
	}
	inputs, err := splitCapture(path, in, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return inputs, nil
}

// CloseInputs releases the temporary recordings of a capture.
func CloseInputs(inputs []Input) {
	for _, input := range inputs {
		if input.pipe != nil {
			_ = input.file.Close()
		} else {
			removeTemp(input.file)
		}
	}
}

// Unchecked says why not all of a captured connection can be checked, or is nil.
func (i Input) Unchecked() error { return i.end }

// Empty reports whether the input is a captured connection of which nothing can be checked.
func (i Input) Empty() bool { return i.Connection != nil && i.file == nil }

// IsPipe reports whether the input can be read only once.
func (i Input) IsPipe() bool { return i.pipe != nil }

// Read gives use the input's records. Unless it is a pipe, several goroutines may read it at once.
func (i Input) Read(skips []protocol.SkipRule, use func(recording.Source) error) error {
	in := i.pipe
	switch {
	case i.Empty():
		return i.end
	case i.Connection != nil:
		in = from(i.file, 0)
	case in == nil:
		file, err := os.Open(i.Path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	source, err := recording.Open(in, skips)
	if err != nil {
		return err
	}
	return use(recording.SourceFunc(func() (recording.Record, error) {
		record, err := source.Next()
		if errors.Is(err, io.EOF) && i.end != nil {
			err = &recording.CutOff{Cause: i.end}
		}
		return record, err
	}))
}

func createTemp() (*os.File, error) {
	file, err := os.CreateTemp("", "trainbot-*.tbrec")
	if err == nil {
		_ = os.Remove(file.Name()) // where an open file can be removed, not even a killed process leaves it behind
	}
	return file, err
}

// removeTemp takes nil too.
func removeTemp(file *os.File) {
	if file != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}
