package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

func TestNoSecretIsShownOrSavedThoughTheServerRepeatsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		said := func(r *http.Request) string { return "echo " + r.Header.Get("Authorization") + " " + r.URL.RawQuery }
		// Each connection meets the next way in which a server can repeat a token.
		var dials collected[bool]
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		url, _ := gateway{
			refuse: func(w http.ResponseWriter, r *http.Request) bool {
				first := dials.add(true) == 1
				if first {
					w.Header().Set("Location", "/login/"+said(r))
					http.Error(w, said(r), http.StatusFound)
				}
				return first
			},
			forward: func(bot *websocket.Conn, r *http.Request, n int, frame []byte) []byte {
				switch dial := len(dials.all()); {
				case dial == 2 && n == 0:
					refusal := &protocol.ErrorReply{Text: said(r)}
					return protocol.CBOR.EncodeCall(refusal.Tag(), 1, refusal)
				case dial == 3 && n == 8:
					_ = bot.Close(4001, said(r))
				case dial == 4 && n == 8:
					_ = bot.Write(r.Context(), websocket.MessageBinary,
						protocol.CBOR.EncodeEvent(&protocol.Notification{MessageID: said(r)}))
					return []byte(said(r))
				case dial == 5 && n == 8:
					interrupt()
				}
				return frame
			},
		}.start(t)
		path, _ := tokenFile(t, 1)
		out := t.TempDir()
		o := runUntil(ctx, io.Discard,
			words("load %s --bots 1 --duration 1m --credentials %s --header %s --out %s --record %s --json -",
				url+"/?key=Mn3pQ8sLw2&t={token}", path, "Authorization: Bearer {token}", out,
				filepath.Join(out, "whole.tbrec")))
		require.GreaterOrEqual(t, len(dials.all()), 5, o.stderr)
		assert.Contains(t, o.stderr, "echo Bearer [hidden]")

		texts := map[string]string{"stdout": o.stdout, "stderr": o.stderr}
		files, err := os.ReadDir(out)
		require.NoError(t, err)
		for _, file := range files {
			content, err := os.ReadFile(filepath.Join(out, file.Name()))
			require.NoError(t, err)
			if texts[file.Name()] = string(content); strings.HasSuffix(file.Name(), ".tbrec") {
				texts[file.Name()] = recordingAsText(t, content)
			}
		}
		assert.Contains(t, texts["whole.tbrec"], "echo Bearer")
		for name, text := range texts {
			for _, secret := range []string{"xKw9", "Mn3pQ8"} {
				assert.False(t, strings.Contains(text, secret), "%s has %s", name, secret)
			}
		}
	})
}

func recordingAsText(t *testing.T, content []byte) string {
	source, err := recording.Open(bytes.NewReader(content), nil)
	require.NoError(t, err)
	var text strings.Builder
	for {
		record, err := source.Next()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		require.NoError(t, err)
		require.NoError(t, json.NewEncoder(&text).Encode(record))
		if record.Frame != nil {
			fmt.Fprintf(&text, "%s\n", record.Frame.Data)
		}
	}
}
