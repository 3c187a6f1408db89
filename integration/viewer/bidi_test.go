package viewer_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// patience is far more than any step takes, even on a loaded machine.
const patience = 2 * time.Minute

type object = map[string]any

// session talks WebDriver BiDi to one browser. It is not safe for concurrent use.
type session struct {
	conn   *websocket.Conn
	lastID int
	// events are those that came while a command was waiting for its answer.
	events []event
	stop   func()
}

// event is an entry of the console, or a request.
type event struct {
	Context, Level, Text string
	Source               struct{ Context string }
	Request              struct{ URL string }
}

// call carries out a command. result may be nil.
func (s *session) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	s.lastID++
	err := wsjson.Write(ctx, s.conn, object{"id": s.lastID, "method": method, "params": params})
	for err == nil {
		var answer struct {
			Type, Error, Message string
			Result               json.RawMessage
			Params               event
		}
		switch err = wsjson.Read(ctx, s.conn, &answer); {
		case err != nil:
		case answer.Type == "event":
			s.events = append(s.events, answer.Params)
		case answer.Type == "error":
			err = fmt.Errorf("%s: %s", answer.Error, answer.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

func startChromium(driver, profile string) (*session, error) {
	args := []string{
		"--headless", "--disable-gpu", "--disable-component-update", "--user-data-dir=" + profile,
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 { // it does not start as root otherwise
		args = append(args, "--no-sandbox")
	}
	listening := regexp.MustCompile(`started successfully on port (\d+)`)
	return startSession(exec.Command(driver, "--port=0"), listening, object{"goog:chromeOptions": object{"args": args}})
}

func startFirefox(program, profile string) (*session, error) {
	const settings = `user_pref("network.dns.disabled", true);
user_pref("dom.ipc.processPrelaunch.enabled", false);`
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(settings), 0o600); err != nil {
		return nil, err
	}
	command := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0")
	command.Env = append(os.Environ(), "HOME="+profile)
	return startSession(command, regexp.MustCompile(`BiDi listening on ws://127.0.0.1:(\d+)`), object{})
}

// startSession runs a program, and connects to the port that it prints.
func startSession(command *exec.Cmd, listening *regexp.Regexp, capabilities object) (s *session, err error) {
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	command.Stderr = command.Stdout
	if err := command.Start(); err != nil {
		return nil, err
	}
	kill := func() { _ = command.Process.Kill() }
	defer time.AfterFunc(patience, kill).Stop()
	s = &session{}
	s.stop = func() {
		if s.conn != nil {
			_ = s.call("browser.close", object{}, nil)
			_ = s.conn.CloseNow()
		}
		kill()
		_ = command.Wait()
	}
	if err := s.connect(output, listening, capabilities); err != nil {
		s.stop()
		return nil, fmt.Errorf("%s: %w", command.Path, err)
	}
	return s, nil
}

func (s *session) connect(output io.Reader, listening *regexp.Regexp, capabilities object) (err error) {
	var port []string
	for lines := bufio.NewScanner(output); port == nil; port = listening.FindStringSubmatch(lines.Text()) {
		if !lines.Scan() {
			return errors.New("it ended before it named its port")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	s.conn, _, err = websocket.Dial(context.Background(), "ws://127.0.0.1:"+port[1]+"/session", nil)
	if err != nil {
		return err
	}
	s.conn.SetReadLimit(-1)
	if err := s.call("session.new", object{"capabilities": object{"alwaysMatch": capabilities}}, nil); err != nil {
		return err
	}
	return s.call("session.subscribe", object{"events": []string{"log.entryAdded", "network.beforeRequestSent"}}, nil)
}
