package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/client"
)

func TestObserversHearInOrderAndBelongToOneCopyOfTheOptions(t *testing.T) {
	var heard []string
	hear := func(name string) func(client.Event) {
		return func(client.Event) { heard = append(heard, name) }
	}
	shared := client.Options{OnEvent: hear("user")}
	for _, name := range []string{"a", "b", "c"} {
		shared.Observe(client.Observer{Event: hear(name)})
	}
	first, second := shared, shared
	first.Observe(client.Observer{Event: hear("first")})
	second.Observe(client.Observer{Event: hear("second")})
	first.Observe(client.Observer{})

	first.Emit(client.Warning{})
	assert.Equal(t, []string{"user", "a", "b", "c", "first"}, heard)
}
