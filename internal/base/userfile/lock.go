package userfile

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const lockName = ".trainbot.lock"

// folderLock keeps other runs out of a folder. The system frees it if the process is killed.
type folderLock struct {
	file *flock.Flock
	// madeFolder is set if the folder did not exist before.
	madeFolder bool
}

func lockFolder(folder Folder) (*folderLock, error) {
	dir := folder.Path
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(realPath(dir), folderMode); err != nil {
		return nil, cannotWrite(dir, err)
	}
	file := flock.New(filepath.Join(realPath(dir), lockName), flock.SetPermissions(fileMode))
	take := file.TryLock
	if folder.shared {
		take = file.TryRLock
	}
	locked, err := take()
	if err != nil {
		return nil, cannotWrite(dir, err)
	}
	// A run that was just ending may have removed the file that was locked here.
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(file.Path())
	if !locked || heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		_ = file.Close()
		return nil, inUse(dir)
	}
	return &folderLock{file: file, madeFolder: missing != nil}, nil
}

func inUse(dir string) error {
	return fmt.Errorf("another trainbot is writing to %s; give each run a folder of its own", dir)
}

// isLocked reports whether one run has a folder to itself.
func isLocked(dir string) bool {
	file := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = file.Close() }()
	free, err := file.TryRLock()
	return err == nil && !free
}

// release leaves nothing of its own. A lock file that stays, as on Windows, does no harm.
func (l *folderLock) release() {
	if alone, _ := l.file.TryLock(); alone { // the last of those who shared it removes it
		_ = os.Remove(l.file.Path())
	}
	_ = l.file.Close()
	if l.madeFolder {
		_ = os.Remove(filepath.Dir(l.file.Path())) // only if it is empty
	}
}
