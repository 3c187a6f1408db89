package server

import "example.com/trainbot/protocol"

// isUnmodelled reports whether a frame is mining or crafting. The game answers neither and no train depends on them,
// but any real player's packet log is full of them, so they are taken in silence and not refused as unknown.
func isUnmodelled(encoding protocol.Encoding, frame []byte) bool {
	head, err := encoding.Decode(frame, nil)
	return err == nil && (head.Tag() == "va:mining" || head.Tag() == "va:oneClickCraft")
}
