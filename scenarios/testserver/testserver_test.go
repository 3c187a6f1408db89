package testserver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/scenarios/testserver"
)

// spy is a test that notes its failures.
type spy struct {
	testing.TB
	errors []string
}

func (s *spy) Error(args ...any) { s.errors = append(s.errors, fmt.Sprint(args...)) }

func TestAnIncidentFailsTheTestUnlessItIsTaken(t *testing.T) {
	for _, take := range []bool{false, true} {
		var watched spy
		t.Run(fmt.Sprint(take), func(t *testing.T) {
			watched.TB = t
			server := testserver.New(&watched,
				testserver.Options{Trains: 3, Faults: []string{"silent-car@30"}, Wire: "tcp"})
			bot := server.Bot(client.Options{})
			server.Step(60)
			assert.EqualValues(t, 60, server.Tick())
			assert.EqualValues(t, 1, bot.Stats().Resyncs)
			if take {
				assert.Len(t, server.TakeIncidents(), 1)
			}
		})
		require.Equal(t, take, len(watched.errors) == 0)
		if !take {
			assert.Contains(t, watched.errors[0], "mismatch at tick 32")
		}
	}
}

func ExampleNew() {
	_ = func(t *testing.T) { // as in func TestBotKeepsUp(t *testing.T)
		server := testserver.New(t, testserver.Options{World: "loop", Trains: 2})
		bot := server.Bot(client.Options{})
		server.Step(100)
		if bot.Stats().Verified != 25 {
			t.Error("every fourth tick has a real hash")
		}
	}
}
