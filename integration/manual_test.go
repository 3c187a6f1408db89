package integration

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

const recordingToWalk = "recordings/v1/whole-run.tbrec"

// releasedSteps make a user's module, as the released manual has them.
const releasedSteps = `
go mod init example.com/mybots
go mod edit -require example.com/trainbot@v0.0.0 -replace example.com/trainbot=../trainbot
go mod tidy
`

// makeModule runs the `go mod` lines of a text in a folder.
func makeModule(t *testing.T, dir, text string) {
	steps := regexp.MustCompile(`(?m)^go mod .*`).FindAllString(text, -1)
	require.NotEmpty(t, steps)
	for _, step := range steps {
		args := strings.Fields(step)
		for i := range args {
			args[i] = strings.Replace(args[i], "../trainbot", fixture.Root(), 1)
		}
		run(t, dir, args[0], args[1:]...)
	}
}

// runProgram gives a program all that one of the manual's may ask for: a server's URL, and a recording on stdin.
func runProgram(t *testing.T, dir, name string) string {
	cmd := command(t, dir, "go", "run", "./"+name, serve(t, "ws", "--trains", "5"))
	cmd.Stdin = bytes.NewReader(fixture.Read(t, recordingToWalk))
	return output(t, cmd)
}

func TestTheReleasedProgramsAndExamplesStillRun(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixture.Path("api/v2"))))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "testdata", "recordings"), os.DirFS(fixture.Path("recordings"))))
	makeModule(t, dir, releasedSteps)

	assert.Contains(t, runProgram(t, dir, "swarm"), "swarm: pass")
	assert.Contains(t, runProgram(t, dir, "bot"), "scenario: pass")
	assert.Regexp(t, `(?s)tick 59 train \S+ speed \d.*incident: mismatch`, runProgram(t, dir, "walk"))

	t.Setenv("TRAINBOT_URL", serve(t, "ws", "--trains", "1"))
	assert.Contains(t, run(t, dir, "go", "test", "-v", "./examples"), "--- PASS: Example_client")
}

// manual returns the README and every page under docs, as one text.
func manual(t *testing.T) string {
	root := os.DirFS(fixture.Root())
	text, err := fs.ReadFile(root, "README.md")
	require.NoError(t, err)
	require.NoError(t, fs.WalkDir(root, "docs", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		page, err := fs.ReadFile(root, path)
		text = append(text, page...)
		return err
	}))
	return string(text)
}

func TestTheManualsProgramsRun(t *testing.T) {
	dir, text := t.TempDir(), manual(t)
	programs := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1)
	require.NotEmpty(t, programs)
	for i, program := range programs {
		require.Contains(t, program[1], "package main\n", "each block of Go in the manual is a whole program")
		folder := filepath.Join(dir, fmt.Sprint("program", i))
		require.NoError(t, os.Mkdir(folder, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte(program[1]), 0o600))
	}
	makeModule(t, dir, text)
	for i, program := range programs {
		out := runProgram(t, dir, fmt.Sprint("program", i))
		assert.NotEmpty(t, out, program[1])
		if strings.Contains(program[1], ".Verdict") {
			assert.Regexp(t, `\bpass\b`, out, program[1])
		}
	}
}
