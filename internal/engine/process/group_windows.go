package process

import (
	"os/exec"
	"strconv"
	"syscall"
)

func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       `cmd.exe /S /C "` + command + `"`,
		CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP,
	}
	return cmd
}

// group is the tree of processes under a shell.
type group struct{ shell *exec.Cmd }

func startGroup(server *exec.Cmd) (*group, error) { return &group{server}, server.Start() }

// terminate kills at once, since Windows has no polite way to end a console program of another group.
func (g *group) terminate() {
	kill := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.shell.Process.Pid))
	_ = kill.Run() // it fails only if none is left
}

func (g *group) kill() {}
