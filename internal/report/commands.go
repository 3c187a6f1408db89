package report

import (
	"path/filepath"
	"strings"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// pathOf names a file so that the report stays right when its folder is moved: one in the folder by its path from
// there, and any other in full. A report with no folder names it as the run did.
func (s *Summary) pathOf(file string) (path string, inFolder bool) {
	path = file
	if s.folder != "" && file != "" {
		folder, _ := filepath.Abs(s.folder) // with no working directory, nothing can be saved there
		path, _ = filepath.Abs(file)
		if within, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(within) {
			path, inFolder = within, true
		}
	}
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return path, inFolder
}

// commandBlock says what a command is for, and gives it ready to be pasted. flags are already quoted. With no file,
// it is empty.
func (s *Summary) commandBlock(purpose, command, file, flags string) document.Block {
	if file == "" {
		return document.Block{}
	}
	path, inFolder := s.pathOf(file)
	if inFolder {
		purpose += ", in this report's folder"
	}
	line := purpose + ": trainbot " + command + " " + text.ShellWord(path) + ifSet(" %s", flags)
	return document.Block{Code: []string{line}}
}

// fileLink is empty unless the file is in the report's folder.
func (s *Summary) fileLink(file, words string) []document.Link {
	if path, inFolder := s.pathOf(file); inFolder {
		return []document.Link{{File: filepath.ToSlash(path), Text: words}}
	}
	return nil
}

// pageLink leads to the viewer's page of a recording, if it has one.
func (s *Summary) pageLink(recording, fragment, words string) []document.Link {
	if page := s.pages[recording]; page != "" {
		return []document.Link{{File: page, Fragment: fragment, Text: words}}
	}
	return nil
}
