package userfile

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const workerPrefix = "worker-"

// Folder is a folder that a command will write into. With no Path there is none.
type Folder struct {
	// Flag is how the user asked for it, as in "--out".
	Flag, Path string
	Layout     Layout
	// shared is set if other processes may hold it too, each with a folder of its own inside.
	shared bool
}

// RunFolder is the folder of a command that gives a summary.
func RunFolder(flag, path string) Folder { return Folder{Flag: flag, Path: path, Layout: runLayout} }

// WorkersFolder is a folder that workers share. It keeps other commands out.
func WorkersFolder(flag, path string) Folder { return Folder{Flag: flag, Path: path, shared: true} }

// WorkerFolder is one worker's own, inside the folder that they share.
func WorkerFolder(flag, shared string, index int) Folder {
	return RunFolder(flag, filepath.Join(shared, workerPrefix+strconv.Itoa(index)))
}

// Layout says which of a folder's files are trainbot's.
type Layout struct {
	// always are written every time, by their paths within it. Those of the kinds in found depend on what a run finds.
	always []Output
	found  map[*Kind]*regexp.Regexp
}

// The layouts of the folders that commands write.
var (
	runLayout = Layout{
		always: []Output{
			{Path: "summary.json", Kind: Summary}, {Path: "summary.md", Kind: SummaryMarkdown},
			{Path: "junit.xml", Kind: JUnit}, {Path: "report.html", Kind: Report},
		},
		found: map[*Kind]*regexp.Regexp{
			Recording: startsWith(`.+\.tbrec\z`),
			Page:      startsWith(`.+\.html\z`),
			Repro:     startsWith(`repro-\d+\.yaml\z`),
			ReproLog:  startsWith(`repro-\d+\.log\z`),
			ServerLog: startsWith(`.+-server-\d+\.log\z`),
			// A comparison in a run's folder goes with the run that it is about.
			Comparison:         startsWith(`compare\.json\z`),
			ComparisonMarkdown: startsWith(`compare\.md\z`),
		},
	}
	// CompareLayout leaves a run's own files alone.
	CompareLayout = Layout{
		always: []Output{{Path: "compare.json", Kind: Comparison}, {Path: "compare.md", Kind: ComparisonMarkdown}},
	}
)

// outputs lists the files that are always written.
func (f Folder) outputs() (outputs []Output) {
	if f.Path == "" {
		return nil
	}
	for _, file := range f.Layout.always {
		outputs = append(outputs, Output{f.Flag, filepath.Join(f.Path, file.Path), file.Kind})
	}
	return outputs
}

// present lists the files whose names match one of the layout's patterns.
func (f Folder) present() (found []Output) {
	entries, _ := os.ReadDir(f.Path) // a folder that cannot be listed is checked as each file is written
	for _, entry := range entries {
		for kind, name := range f.Layout.found {
			if name.MatchString(entry.Name()) {
				found = append(found, Output{f.Flag, filepath.Join(f.Path, entry.Name()), kind})
			}
		}
	}
	return found
}

// findingName matches what WriteNumbered gives out in a run's folder, and the files that go with it.
var findingName = regexp.MustCompile(`\A(incident|repro)-\d+\.(tbrec|html|yaml|log)\z`)

// reserves reports whether the folder may need a path for itself, beside the files that it always has.
func (f Folder) reserves(path string) bool {
	if f.Path == "" {
		return false
	}
	name := filepath.Base(realPath(path))
	isOwnName := name == lockName || findingName.MatchString(name)
	return within(path, filepath.Join(f.Path, earlierName)) || (isOwnName && f.has(path))
}

// has reports whether a file lies directly in the folder.
func (f Folder) has(path string) bool {
	return f.Path != "" && filepath.Dir(realPath(path)) == realPath(f.Path)
}

// belongsToAnotherRun reports whether a file has a name that a run in progress writes in its folder.
func belongsToAnotherRun(path string) bool {
	folder := RunFolder("", filepath.Dir(realPath(path)))
	isPath := func(output Output) bool { return output.Path == realPath(path) }
	return (folder.reserves(path) || slices.ContainsFunc(folder.outputs(), isPath)) && isLocked(folder.Path)
}
