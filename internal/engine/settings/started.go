package settings

import (
	"errors"
	"strings"
	"time"

	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

// Started is the settings of a server that trainbot starts.
type Started struct {
	ServerCmd string      `is:"command target" help:"start a fresh server for each run with this shell [COMMAND],"`
	_         config.More `help:"which prints its URL as the first line of stdout"`

	StartTimeout time.Duration `default:"20s" help:"how long the server of --server-cmd may take to listen"`
}

// Command has no text if none was given.
func (s *Started) Command() (engine.Command, error) {
	if s.StartTimeout <= 0 {
		return engine.Command{}, errors.New("--start-timeout must be above zero")
	}
	return engine.Command{Text: strings.TrimSpace(s.ServerCmd), StartTimeout: s.StartTimeout}, nil
}
