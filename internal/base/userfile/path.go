package userfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	separator = string(filepath.Separator)
	// maxLinks ends a loop of links.
	maxLinks = 40
)

// realPath is the absolute path, free of links, at which a file is or would be made.
func realPath(path string) string {
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + separator + path // filepath.Join would take link/.. for the folder that holds the link
	}
	return followLinks(path, maxLinks)
}

func followLinks(path string, linksLeft int) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	dir, name := filepath.Split(strings.TrimRight(path, separator))
	if dir == "" || name == "" {
		return path
	}
	dir = followLinks(dir, linksLeft)
	target, err := os.Readlink(filepath.Join(dir, name))
	if err != nil || linksLeft == 0 {
		return filepath.Join(dir, name)
	}
	if !filepath.IsAbs(target) {
		target = dir + separator + target
	}
	return followLinks(target, linksLeft-1)
}

// sameFile also knows two hard links of one file.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// within reports whether a path is dir, or lies below it.
func within(path, dir string) bool {
	below, err := filepath.Rel(realPath(dir), realPath(path))
	return err == nil && filepath.IsLocal(below)
}

// isStream is true of a pipe or a device, and of /dev/stdout and its like wherever they lead.
func isStream(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	descriptors := []string{"/dev", "/dev/fd", "/proc/self/fd"}
	return !info.Mode().IsRegular() || slices.Contains(descriptors, filepath.Dir(path))
}
