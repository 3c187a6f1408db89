//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const longScenario = "bots: {watcher: [wait: 2000 ticks]}"

// stepped plays and hunts on a command's server, stepped and then in real time. Its start counts in both.
func (s *settings) stepped(ctx context.Context) error {
	scenario := filepath.Join(s.dir, "long.yaml")
	if err := os.WriteFile(scenario, []byte(longScenario), 0o600); err != nil {
		return err
	}
	var seconds, episodes [2]float64
	for i, mode := range []string{"--realtime=false", "--realtime"} {
		started := time.Now()
		if _, err := s.onCommand(ctx, "play", scenario, mode); err != nil {
			return err
		}
		seconds[i] = time.Since(started).Seconds()
		var err error
		if episodes[i], err = s.onCommand(ctx, "hunt", "--duration=60s", "--jobs=2", mode); err != nil {
			return err
		}
	}
	const row = "%-28s %9.1f %9.1f %7.0f×\n"
	fmt.Printf("\n%-28s %9s %9s %8s\n", "", "stepped", "real time", "gain")
	fmt.Printf(row, "seconds for 2,000 ticks", seconds[0], seconds[1], seconds[1]/seconds[0])
	fmt.Printf(row, "episodes in 60 s, two jobs", episodes[0], episodes[1], episodes[0]/episodes[1])
	return nil
}

// onCommand runs trainbot with the server command, and returns the episodes of its summary.
func (s *settings) onCommand(ctx context.Context, args ...string) (episodes float64, err error) {
	command := cmp.Or(s.serverCmd, "'"+s.trainbot+"' serve --listen ws://127.0.0.1:0")
	run := exec.CommandContext(ctx, s.trainbot, append(args, "--server-cmd", command, "--json", "-")...)
	run.Dir = s.dir
	out, err := run.Output()
	var summary struct{ Explored struct{ Episodes float64 } }
	if err = cmp.Or(err, json.Unmarshal(out, &summary)); err != nil {
		return 0, fmt.Errorf("trainbot %v: %w", args, err)
	}
	return summary.Explored.Episodes, nil
}
