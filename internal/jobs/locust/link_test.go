package locust

import (
	"io"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFrameThatClaimsTooMuchIsRefused(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = theirs.Write([]byte("\x00\x02hi\x02\x00\x00\x01\x00\x00\x00\x00\x00"))
		_ = theirs.Close()
	}()
	passed, err := io.ReadAll(&boundedFrames{Conn: ours})
	assert.Equal(t, "\x00\x02hi", string(passed))
	assert.ErrorContains(t, err, "larger than the limit")
}

func TestMessagesAndRounding(t *testing.T) {
	frame := slices.Concat([]byte{0x93}, str("ack"), object{"index": whole(3)}.encode(), str("node"))
	m, err := parseMessage(frame)
	require.NoError(t, err)
	assert.Equal(t, message{"ack", []byte(`{"index":3}`)}, m)
	_, err = parseMessage([]byte{0x91, 0xc1})
	assert.Error(t, err)
	assert.Equal(t, []int64{50, 150, 3400, 59000}, []int64{bucket(49.6), bucket(147), bucket(3432), bucket(58760)})
}
