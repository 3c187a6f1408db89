//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gopacket/gopacket/layers"

	"example.com/trainbot/internal/dev/fixture/captured"
	"example.com/trainbot/protocol"
)

const captureBytes, captureClients = 1e9, 20

// capture measures the memory in which a large capture replays.
func (s *settings) capture(ctx context.Context) error {
	path := filepath.Join(s.dir, "large.pcap")
	defer func() { _ = os.Remove(path) }()
	if err := s.writeCapture(ctx, path); err != nil {
		return err
	}
	replay := exec.CommandContext(ctx, s.trainbot, "replay", path, "--train-data", s.trainData())
	if out, err := replay.CombinedOutput(); err != nil {
		return fmt.Errorf("replaying the capture: %w\n%s", err, out)
	}
	state := replay.ProcessState
	fmt.Printf("\ncapture: 1 GB in %d connections replayed in %d MiB and %.0f s of CPU\n", captureClients,
		state.SysUsage().(*syscall.Rusage).Maxrss>>10, (state.UserTime() + state.SystemTime()).Seconds())
	return nil
}

// saveStream saves one client's share of the capture from a server with 500 trains, and returns its handshake.
func (s *settings) saveStream(ctx context.Context, out io.Writer) (hello []byte, err error) {
	srv, err := s.serve(ctx, "--trains", "500", "--tps", "200")
	if err != nil {
		return nil, err
	}
	defer srv.stop()
	conn, err := net.Dial("tcp", strings.TrimPrefix(srv.urls["tcp"], "tcp://"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	handshake := &protocol.Handshake{Identity: "steam:1"}
	hello = protocol.MessagePack.EncodeCall(handshake.Tag(), 1, handshake)
	hello = append(binary.BigEndian.AppendUint32(nil, uint32(len(hello))), hello...)
	if _, err := conn.Write(hello); err != nil {
		return nil, err
	}
	_, err = io.CopyN(out, conn, captureBytes/captureClients)
	return hello, err
}

// writeCapture keeps the stream on disk, because a child's peak memory starts at its parent's.
func (s *settings) writeCapture(ctx context.Context, path string) error {
	stream, err := os.Create(filepath.Join(s.dir, "stream"))
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	hello, err := s.saveStream(ctx, stream)
	if err != nil {
		return err
	}
	disk, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }()
	out := bufio.NewWriter(disk)
	file := captured.New(out, layers.LinkTypeRaw)
	var servers []*captured.End
	for i := range layers.TCPPort(captureClients) {
		client, server := file.Connect(50000+i, 11564)
		client.Send(hello)
		servers = append(servers, server)
	}
	chunk := make([]byte, 10_000)
	for at := int64(0); at < captureBytes/captureClients; at += int64(len(chunk)) {
		if _, err := stream.ReadAt(chunk, at); err != nil {
			return err
		}
		for _, server := range servers {
			server.Send(chunk)
		}
	}
	return out.Flush()
}
