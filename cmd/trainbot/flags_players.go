package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/behaviour/packetlog"
	"example.com/trainbot/internal/bots/behaviour/player"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/internal/engine"
)

// playerFlags give bots the load of real players.
type playerFlags struct {
	profile, logs string
	changed       func(flag string) bool
}

func (f *playerFlags) add(cmd *cobra.Command) {
	f.changed = cmd.Flags().Changed
	inGroup(cmd, groupBehaviour, func(flags *pflag.FlagSet) {
		choiceFlag(cmd, &f.profile, "profile", "a watcher sends only its handshake; a player joins and reports its position as the game's client does", "watcher", "player")
		flags.StringVar(&f.logs, "players", "", "replay real players' requests from the game's packets_*.bin at this `PATH`, a file or a folder")
	})
}

func (f *playerFlags) apply(spec *engine.Spec) error {
	if f.profile != "player" && f.logs == "" {
		return nil
	}
	warnOfRealWorld := func(text string) {
		if spec.Target.URL != "" {
			spec.Warnings = append(spec.Warnings, text)
		}
	}
	measured := new(playerload.Collector)
	spec.Behaviours = append(spec.Behaviours, measured.Behaviour)
	spec.Observers = append(spec.Observers, func(r *result.Result) { r.PlayerLoad = measured.Result() })
	if f.profile == "player" {
		warnOfRealWorld("--profile player puts a real player's load on the world: each join makes the server broadcast every block's state " +
			"to everyone, so people who are playing there will feel it")
		userTimesJoins := f.changed("spawn-rate") || f.changed("stage") || len(spec.Storms) > 0
		profile := player.Profile{JoinOnly: f.logs != "", TakeTurns: !userTimesJoins}
		spec.Behaviours = append(spec.Behaviours, profile.Behaviour(measured))
	}
	if f.logs != "" {
		log, err := packetlog.Read(userfile.Disk{}, filepath.ToSlash(f.logs))
		if err != nil {
			return fmt.Errorf("--players: %w", err)
		}
		warnOfRealWorld("--players changes the world: the bots repeat all that the logged players did, building and removing included, " +
			"so run it on a copy")
		spec.Warnings = append(spec.Warnings, log.Warnings...)
		spec.Behaviours = append(spec.Behaviours, log.Replay(measured))
	}
	return nil
}
