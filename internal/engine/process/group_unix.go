//go:build !windows

package process

import (
	"io"
	"os/exec"
	"syscall"
)

func shell(command string) *exec.Cmd { return exec.Command("/bin/sh", "-c", command) }

// guardScript kills its own process group when its stdin closes, which happens however trainbot ends.
const guardScript = `trap '' HUP INT TERM; echo; read -r line; kill -s KILL 0`

// group is a process group led by a guard. While the guard has not been waited for, the group's id cannot be reused.
type group struct {
	guard    *exec.Cmd
	lifeline io.Closer
	server   *exec.Cmd
}

func startGroup(server *exec.Cmd) (g *group, err error) {
	g = &group{guard: shell(guardScript), server: server}
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.lifeline, err = g.guard.StdinPipe(); err != nil {
		return nil, err
	}
	trapped, err := g.guard.StdoutPipe()
	if err == nil {
		err = g.guard.Start()
	}
	if err != nil {
		return nil, err
	}
	_, _ = trapped.Read(make([]byte, 1))
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
	if err := server.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.guard.Wait() // it has just been killed
}

// signal also reaches a command that has moved to a group of its own, as timeout and setsid do.
func (g *group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.guard.Process.Pid, signal) // it fails only if none is left
	if p := g.server.Process; p != nil && p.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-p.Pid, signal)
	}
}
