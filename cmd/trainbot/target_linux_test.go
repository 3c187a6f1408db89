package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// atTerminal runs the program in a pseudo-terminal, and types some keys if it asks to join.
func atTerminal(t *testing.T, command, keys string) (screen string, code int) {
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer func() { _ = user.Close() }()
	require.NoError(t, unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, words(command)...)
	cmd.Env, cmd.Dir = append(os.Environ(), beTrainbot+"=1"), t.TempDir()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	require.NoError(t, terminal.Close())

	for reader := bufio.NewReader(user); err == nil; {
		var text string
		text, err = reader.ReadString(']')
		screen += text
		if strings.HasSuffix(text, "[y/N]") {
			_, err = user.WriteString(keys)
		}
	}
	_ = cmd.Wait()
	return screen, cmd.ProcessState.ExitCode()
}

func TestATerminalIsAskedBeforeBotsJoinTheGame(t *testing.T) {
	t.Parallel()
	const question, ctrlC, ctrlD = "adds a permanent player", "\x03", "\x04"
	s := serve(t, fiveTrains, 200, anyPort)
	game := s.tcp + " --train-data " + trainDataFile(t)
	for command, keys := range map[string]string{
		"load " + game: "\n", "soak " + game: ctrlC, "check " + game: "no\n", "play driving --server " + game: ctrlD,
	} {
		screen, code := atTerminal(t, command, keys)
		assert.Equal(t, 2, code, command)
		assert.Regexp(t, "(?s)"+s.tcp+".*"+question+".*inherits the owner's.*no bot joined", screen)
	}

	const load = "load --bots 1 --ticks 10 "
	for command, asked := range map[string]bool{
		load + game: true, load + "--yes " + game: false, load + s.ws: false, load + "--wire tcp --tps 200": false,
	} {
		screen, _ := atTerminal(t, command, "Y\n")
		assert.Equal(t, asked, strings.Contains(screen, "[y/N]"), command)
		assert.Contains(t, screen, "1 of 1 joined", command)
	}
	assert.Equal(t, 1, summarised(t, load+game).Bots.Joined, "a script is not asked")
}
