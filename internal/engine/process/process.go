// Package process runs the user's server from a shell command, and leaves nothing of it behind.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol/wire"
)

const (
	// stopGrace is how long a server has between the request to end and being killed.
	stopGrace = 2 * time.Second
	pollEvery = 2 * time.Millisecond

	steppedVariable = "TRAINBOT_STEPPED="
)

// Server is a command that has been started. Call Stop when done with it.
type Server struct {
	// URL is where it listens.
	URL string

	cmd    *exec.Cmd
	group  *group
	output output
	// firstLine gets the first line of stdout.
	firstLine chan string
	// exited is closed when the shell has ended, and drained when nothing is left that could write output.
	exited, drained chan struct{}
	pipes           []*os.File
}

// Start runs a command by the shell, and waits until it listens at a URL. With "", the URL is the first line of its
// stdout. stepped asks it to start with its clock stopped.
func Start(ctx context.Context, command, url string, stepped bool, timeout time.Duration) (*Server, error) {
	s := &Server{URL: url, cmd: shell(command), firstLine: make(chan string, 1)}
	s.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, steppedVariable) })
	if stepped {
		s.cmd.Env = append(s.cmd.Env, steppedVariable+"1")
	}
	s.exited, s.drained = make(chan struct{}), make(chan struct{})
	if url != "" && s.listens(ctx) {
		return nil, fmt.Errorf("the server command was not run: something listens at %s already, "+
			"and would be tested in its place", hostPort(url))
	}
	if err := s.launch(); err != nil {
		return nil, fmt.Errorf("the server command could not be run: %w", err)
	}
	reason := s.awaitListening(ctx, timeout)
	if reason == "" {
		return s, nil
	}
	if last := lastLines(s.Stop(), 10); last != "" {
		reason += "; its output ends:\n    " + strings.ReplaceAll(last, "\n", "\n    ")
	}
	return nil, cmp.Or(ctx.Err(), errors.New("the server command "+reason))
}

// launch uses pipes of its own, so that the end of the shell is seen even while its children hold them open.
func (s *Server) launch() (err error) {
	var copying sync.WaitGroup
	pipeTo := func(firstLine chan<- string) *os.File {
		from, end, pipeErr := os.Pipe()
		err = errors.Join(err, pipeErr)
		if pipeErr == nil {
			s.pipes = append(s.pipes, from)
			copying.Go(func() { s.output.copyFrom(from, firstLine) })
		}
		return end
	}
	stdout, stderr := pipeTo(s.firstLine), pipeTo(make(chan string, 1))
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	s.cmd.Stdout, s.cmd.Stderr = stdout, stderr
	if err != nil {
		return err
	}
	if s.group, err = startGroup(s.cmd); err != nil {
		return err
	}
	go func() { _ = s.cmd.Wait(); close(s.exited) }() // ProcessState has the outcome
	go func() { copying.Wait(); close(s.drained) }()
	return nil
}

const urlRule = "its URL as the first line of stdout, unless you give the URL too"

// awaitListening returns "", or what went wrong.
func (s *Server) awaitListening(ctx context.Context, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		silent := isClosed(s.drained)
		if s.URL == "" && len(s.firstLine) > 0 {
			line := <-s.firstLine
			secret.Add(secret.OfTyped(line)...)
			if _, err := wire.ParseAddress(line); err != nil {
				return fmt.Sprintf("must print %s, but printed %q: %v", urlRule, text.Clip(secret.Hide(line), 100), err)
			}
			s.URL = line
		}
		if s.URL != "" && s.listens(ctx) {
			return ""
		}
		if reason := s.whyGiveUp(silent, ctx.Err() != nil, timeout); reason != "" {
			return reason
		}
		time.Sleep(pollEvery)
	}
}

// whyGiveUp is "" while the server may yet listen. A shell that exits with 0 may have left it in the background.
func (s *Server) whyGiveUp(silent, timedOut bool, timeout time.Duration) string {
	switch exited := isClosed(s.exited); {
	case exited && !s.cmd.ProcessState.Success():
		return fmt.Sprintf("ended before it listened (%s)", s.cmd.ProcessState)
	case exited && silent && s.URL == "":
		return "ended without printing a URL"
	case !timedOut:
		return ""
	case s.URL == "":
		return fmt.Sprintf("printed no URL within %s; it must print and flush %s", timeout, urlRule)
	case exited:
		return fmt.Sprintf("ended, and nothing listened at %s within %s", hostPort(s.URL), timeout)
	}
	return fmt.Sprintf("did not listen at %s within %s; --start-timeout gives it longer", hostPort(s.URL), timeout)
}

func (s *Server) listens(ctx context.Context) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", hostPort(s.URL))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// hostPort takes a URL that wire.ParseAddress accepts.
func hostPort(url string) string {
	address, _ := wire.ParseAddress(url)
	return address.HostPort()
}

// Exited is closed when the command's shell has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Crash says how the server ended by itself, and is "" while it has not. Call it before Stop.
func (s *Server) Crash() string {
	if !isClosed(s.exited) || (s.cmd.ProcessState.Success() && s.listens(context.Background())) {
		return ""
	}
	return s.cmd.ProcessState.String()
}

// Stop ends the command's whole process group, and returns what it wrote to stdout and stderr.
func (s *Server) Stop() []byte {
	s.group.terminate()
	s.awaitEnd(stopGrace)
	s.group.kill()
	s.awaitEnd(stopGrace)
	for _, pipe := range s.pipes {
		_ = pipe.Close() // a process that has left the group may still hold the other end
	}
	// One that writes elsewhere is seen to be gone only by its port, which the next server may need.
	until := time.Now().Add(stopGrace)
	for s.URL != "" && time.Now().Before(until) && s.listens(context.Background()) {
		time.Sleep(pollEvery)
	}
	return s.output.text()
}

func (s *Server) awaitEnd(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, end := range []chan struct{}{s.exited, s.drained} {
		select {
		case <-end:
		case <-ctx.Done():
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
