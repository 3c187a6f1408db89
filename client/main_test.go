package client_test

import (
	"context"
	"log"
	"os"
	"testing"

	"go.uber.org/goleak"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
)

// TestMain runs the server that Example joins.
func TestMain(m *testing.M) {
	s, err := refserver.New(refserver.Config{World: world.Config{Trains: 1}})
	if err != nil {
		log.Fatal(err)
	}
	url, err := s.Listen("ws://127.0.0.1:0")
	if err != nil || os.Setenv("TRAINBOT_URL", url) != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go s.Run(ctx, 100)
	code := m.Run()
	stop()
	_ = s.Close()
	if err := goleak.Find(); code == 0 && err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// await returns the bot's next event of one type.
func await[E client.Event](t *testing.T, bot *client.Bot) (none E) {
	t.Helper()
	for event := range bot.Events() {
		if wanted, ok := event.(E); ok {
			return wanted
		}
	}
	t.Fatalf("the bot ended before a %T: %v", none, bot.Err())
	return none
}
