package playback

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/userfile"
)

const (
	maxFolderDepth = 3
	maxFolderFiles = 1000
)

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
