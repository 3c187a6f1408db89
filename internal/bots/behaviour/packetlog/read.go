// Package packetlog reads players' requests from the game server's logs, from tapped sessions and from captures, and
// replays them as load.
package packetlog

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/trainbot/internal/core/capture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

const (
	// MaxBytes bounds the logs of one run together, which are held in memory.
	MaxBytes = 64 << 20
	// MaxTags bounds the different tags in them, each of which may get a histogram of its reply times.
	MaxTags = 512

	magic   = "LTKP" // the int32 0x504B544C, little-endian
	version = 1

	headerBytes     = 8
	recordHeadBytes = 17
	kindPacket      = 1
	kindDisconnect  = 2

	// The game keeps two minutes, so a longer pause between two files means that they are of different sessions.
	maxTicksBetweenFiles = 120 * protocol.TicksPerSecond
	// No tick of a file lies this far from its first, which keeps a damaged one from stretching the loop for ever.
	maxFileTicks = 24 * 60 * 60 * protocol.TicksPerSecond
)

// Log is the requests of one or more files, by player.
type Log struct {
	// Players are in the order of their ids. Each has at least one request.
	Players []Player
	// Ticks is the length of the log, and so of one loop.
	Ticks uint64
	// Warnings say what could not be read.
	Warnings []string

	requests int
}

// Player is what one player sent after its handshake.
type Player struct {
	ID       int32
	Requests []Request
}

// Request is a request, and its tick from the start of the log.
type Request struct {
	Tick    uint64
	Message *protocol.Raw
}

// file is one log's requests, with the server's own ticks.
type file struct {
	first, last uint64
	records     int
	requests    []logged
}

type logged struct {
	Request
	player int32
}

// Read reads a log, a recording or a capture. Of a folder it reads every packets_*.bin, or else every session of a tap.
func Read(files fs.FS, name string) (*Log, error) {
	names, err := logNames(files, name)
	if err != nil {
		return nil, err
	}
	r := &reader{left: MaxBytes, sessions: new(file), tags: map[string]bool{}}
	for _, r.name = range names {
		if err := r.read(files); err != nil {
			return nil, err
		}
	}
	r.merge(slices.DeleteFunc(append(r.logs, r.sessions), func(f *file) bool { return f.records == 0 }))
	r.name = name
	if r.leftOut > 0 {
		r.warn("has %d requests that were not kept or cannot be read; they are left out", r.leftOut)
	}
	if len(r.Players) == 0 {
		reasons := append([]string{name + " holds no request of a player who had joined"}, r.Warnings...)
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	if len(r.tags) > MaxTags {
		return nil, fmt.Errorf("%s has requests with %d different tags, which is past the limit of %d",
			name, len(r.tags), MaxTags)
	}
	return new(r.Log), nil
}

// reader gathers the files of one run.
type reader struct {
	Log
	// name is that of the file in hand, and left how many more bytes may be kept.
	name string
	left int64
	logs []*file
	// sessions has what the clients of recordings and captures sent. Each is a player, whose ticks count from its join.
	sessions *file
	players  int32
	leftOut  int
	tags     map[string]bool
}

func (r *reader) warn(format string, arguments ...any) {
	r.Warnings = append(r.Warnings, r.name+" "+fmt.Sprintf(format, arguments...))
}

// keep takes a request, unless it could not be read.
func (r *reader) keep(f *file, player int32, tick uint64, message *protocol.Raw, err error) {
	if err != nil {
		r.leftOut++
	} else if message.Tag() != new(protocol.Handshake).Tag() { // a bot has a handshake of its own
		f.requests = append(f.requests, logged{Request{tick, message}, player})
		r.tags[message.Tag()] = true
	}
}

func (r *reader) read(files fs.FS) error {
	disk, err := files.Open(r.name)
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }()
	in := bufio.NewReader(disk)
	switch {
	case capture.Is(in):
		err = r.readCapture(in)
	case recording.Is(in):
		err = r.readRecording(in)
	default:
		return r.readLog(in)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

func (r *reader) readLog(in io.Reader) error {
	content, err := io.ReadAll(io.LimitReader(in, r.left+1))
	if err != nil {
		return err
	}
	r.left -= int64(len(content))
	switch {
	case r.left < 0:
		return fmt.Errorf("%s takes the logs past the limit of %d bytes", r.name, MaxBytes)
	case !bytes.HasPrefix([]byte(magic), content[:min(len(content), len(magic))]):
		return fmt.Errorf("%s is not a packet log of the game (packets_*.bin), a recording or a capture", r.name)
	case len(content) < headerBytes:
		r.warn("is cut off before the end of its header")
		return nil
	}
	if found := binary.LittleEndian.Uint32(content[len(magic):]); found != version {
		return fmt.Errorf("%s is a packet log of version %d, and trainbot reads version %d", r.name, found, version)
	}
	return r.readRecords(content)
}

func logNames(files fs.FS, name string) (names []string, err error) {
	info, err := fs.Stat(files, name)
	if err != nil || !info.IsDir() {
		return []string{name}, err
	}
	entries, err := fs.ReadDir(files, name)
	for _, pattern := range []string{"packets_*.bin", "session-*.tbrec"} {
		for _, entry := range entries {
			if matches, _ := path.Match(pattern, strings.ToLower(entry.Name())); matches && !entry.IsDir() {
				names = append(names, path.Join(name, entry.Name()))
			}
		}
		if err != nil || names != nil {
			return names, err
		}
	}
	return nil, fmt.Errorf("the folder %s has no packets_*.bin and no session-*.tbrec", name)
}

func (r *reader) readRecords(content []byte) error {
	f := new(file)
	r.logs = append(r.logs, f)
	// A crash can leave zeros where the last records were to go.
	end := len(bytes.TrimRight(content, "\x00"))
	for at := headerBytes; at < len(content); f.records++ {
		next, err := readRecord(content[at:])
		if f.records == 0 {
			f.first = next.tick
		}
		if at >= end && (err != nil || next.tick < f.last) || errors.Is(err, errCutOff) {
			r.warn("is cut off at byte %d; what comes before that is used", at)
			break
		}
		if err == nil && next.tick > f.first && next.tick-f.first > maxFileTicks {
			err = fmt.Errorf("its tick, %d, is more than a day after the first", next.tick)
		}
		if err != nil {
			return fmt.Errorf("%s is damaged: the record at byte %d: %w", r.name, at, err)
		}
		at, f.last = at+recordHeadBytes+len(next.packet), max(f.last, next.tick)
		if next.kind == kindPacket && next.player != 0 { // a connection has no player before its handshake
			message, err := protocol.ParseRaw(next.packet)
			r.keep(f, next.player, f.last, message, err)
		}
	}
	return nil
}

type record struct {
	tick   uint64
	kind   byte
	player int32
	packet []byte
}

var errCutOff = errors.New("cut off")

func readRecord(in []byte) (r record, err error) {
	if len(in) < recordHeadBytes {
		return r, errCutOff
	}
	r = record{tick: binary.LittleEndian.Uint64(in), kind: in[8], player: int32(binary.LittleEndian.Uint32(in[9:]))}
	switch length := int(int32(binary.LittleEndian.Uint32(in[13:]))); {
	case r.kind != kindPacket && r.kind != kindDisconnect:
		return r, fmt.Errorf("its kind is %d, where %d and %d are known", r.kind, kindPacket, kindDisconnect)
	case length < 0 || length > protocol.MaxRequestBytes:
		return r, fmt.Errorf("its length, %d, is outside the limit of %d bytes", length, protocol.MaxRequestBytes)
	case length > len(in)-recordHeadBytes:
		return r, errCutOff
	default:
		r.packet = in[recordHeadBytes : recordHeadBytes+length]
		return r, nil
	}
}

// merge puts the files end to end, by their ticks.
func (l *Log) merge(files []*file) {
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.first, b.first) })
	players := map[int32][]Request{}
	var start uint64 // where the file in hand begins, from the start of the log
	for i, f := range files {
		if i > 0 {
			start = l.Ticks
			if earlier := files[i-1]; f.first >= earlier.last && f.first-earlier.last <= maxTicksBetweenFiles {
				start += f.first - earlier.last - 1
			}
		}
		for _, r := range f.requests {
			players[r.player] = append(players[r.player], Request{start + r.Tick - f.first, r.Message})
		}
		l.requests += len(f.requests)
		l.Ticks = start + f.last - f.first + 1
	}
	// A log of a moment would otherwise be repeated on every tick.
	l.Ticks = max(l.Ticks, protocol.TicksPerSecond)
	for _, id := range slices.Sorted(maps.Keys(players)) {
		l.Players = append(l.Players, Player{id, players[id]})
	}
}
