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

// Requests returns how many requests the log holds.
func (l *Log) Requests() (total int) {
	for _, player := range l.Players {
		total += len(player.Requests)
	}
	return total
}

// file is one log's requests, with the server's own ticks.
type file struct {
	first, last uint64
	records     int
	requests    map[int32][]Request
}

// Read reads a log, a recording or a capture. Of a folder it reads every packets_*.bin, or else every session of a tap.
func Read(files fs.FS, name string) (*Log, error) {
	names, err := logNames(files, name)
	if err != nil {
		return nil, err
	}
	r := &reader{left: MaxBytes, sessions: file{requests: map[int32][]Request{}}}
	for _, r.name = range names {
		if err := r.read(files); err != nil {
			return nil, err
		}
	}
	log := &r.log
	log.merge(slices.DeleteFunc(append(r.logs, &r.sessions), func(f *file) bool { return f.records == 0 }))
	if r.leftOut > 0 {
		log.Warnings = append(log.Warnings,
			fmt.Sprintf("%s has %d requests that were not kept or cannot be read; they are left out", name, r.leftOut))
	}
	if len(log.Players) == 0 {
		reasons := append([]string{name + " holds no request of a player who had joined"}, log.Warnings...)
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	if tags := log.tags(); tags > MaxTags {
		return nil,
			fmt.Errorf("%s has requests with %d different tags, which is past the limit of %d", name, tags, MaxTags)
	}
	return log, nil
}

// reader gathers the files of one run.
type reader struct {
	log Log
	// name is that of the file in hand, and left how many more bytes may be kept.
	name string
	left int64
	logs []*file
	// sessions has what the clients of recordings and captures sent. Each is a player, whose ticks count from its join.
	sessions file
	players  int32
	leftOut  int
}

func (r *reader) warn(warning string) { r.log.Warnings = append(r.log.Warnings, r.name+" "+warning) }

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
	if r.left < 0 {
		return fmt.Errorf("%s takes the logs past the limit of %d bytes", r.name, MaxBytes)
	}
	f, err := parse(content, r.warn)
	if err != nil {
		return fmt.Errorf("%s %w", r.name, err)
	}
	r.logs = append(r.logs, f)
	return nil
}

func (l *Log) tags() int {
	seen := map[string]bool{}
	for _, player := range l.Players {
		for _, request := range player.Requests {
			seen[request.Message.Tag()] = true
		}
	}
	return len(seen)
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

// parse words its errors and warnings to follow the file's name.
func parse(content []byte, warn func(string)) (*file, error) {
	f := &file{requests: map[int32][]Request{}}
	if err := checkHeader(content); err != nil {
		return nil, err
	}
	if len(content) < headerBytes {
		warn("is cut off before the end of its header")
		return f, nil
	}
	undecodable := 0
	// A crash can leave zeros where the last records were to go.
	end := len(bytes.TrimRight(content, "\x00"))
	for at := headerBytes; at < len(content); {
		r, size, err := readRecord(content[at:])
		if at >= end && (err != nil || r.tick < f.last) || errors.Is(err, errCutOff) {
			warn(fmt.Sprintf("is cut off at byte %d; what comes before that is used", at))
			break
		}
		if err == nil && f.records > 0 && r.tick > f.first && r.tick-f.first > maxFileTicks {
			err = fmt.Errorf("its tick, %d, is more than a day after the first", r.tick)
		}
		if err != nil {
			return nil, fmt.Errorf("is damaged: the record at byte %d: %w", at, err)
		}
		at += size
		if !f.add(r) {
			undecodable++
		}
	}
	if undecodable > 0 {
		warn(fmt.Sprintf("has %d packets that are not requests in MessagePack; they are left out", undecodable))
	}
	return f, nil
}

// checkHeader goes by as much of the header as there is.
func checkHeader(content []byte) error {
	if !bytes.HasPrefix([]byte(magic), content[:min(len(content), len(magic))]) {
		return errors.New("is not a packet log of the game (packets_*.bin), a recording or a capture")
	}
	if len(content) < headerBytes {
		return nil
	}
	if found := binary.LittleEndian.Uint32(content[len(magic):]); found != version {
		return fmt.Errorf("is a packet log of version %d, and trainbot reads version %d", found, version)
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

func readRecord(in []byte) (r record, size int, err error) {
	if len(in) < recordHeadBytes {
		return r, 0, errCutOff
	}
	r = record{tick: binary.LittleEndian.Uint64(in), kind: in[8], player: int32(binary.LittleEndian.Uint32(in[9:]))}
	switch length := int(int32(binary.LittleEndian.Uint32(in[13:]))); {
	case r.kind != kindPacket && r.kind != kindDisconnect:
		return r, 0, fmt.Errorf("its kind is %d, where %d and %d are known", r.kind, kindPacket, kindDisconnect)
	case length < 0 || length > protocol.MaxRequestBytes:
		return r, 0, fmt.Errorf("its length, %d, is outside the limit of %d bytes", length, protocol.MaxRequestBytes)
	case length > len(in)-recordHeadBytes:
		return r, 0, errCutOff
	default:
		r.packet = in[recordHeadBytes : recordHeadBytes+length]
		return r, recordHeadBytes + length, nil
	}
}

// add returns false for a packet that is not a request. A bot has a handshake and a connection of its own, so what
// belongs to the logged player's is left out.
func (f *file) add(r record) bool {
	f.records++
	if f.records == 1 {
		f.first = r.tick
	}
	f.last = max(f.last, r.tick)
	if r.kind == kindDisconnect || r.player == 0 {
		return true
	}
	message, err := protocol.ParseRaw(r.packet)
	if err == nil && message.Tag() != new(protocol.Handshake).Tag() {
		f.requests[r.player] = append(f.requests[r.player], Request{f.last, message})
	}
	return err == nil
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
		for id, requests := range f.requests {
			for _, request := range requests {
				players[id] = append(players[id], Request{start + request.Tick - f.first, request.Message})
			}
		}
		l.Ticks = start + f.last - f.first + 1
	}
	// A log of a moment would otherwise be repeated on every tick.
	l.Ticks = max(l.Ticks, protocol.TicksPerSecond)
	for _, id := range slices.Sorted(maps.Keys(players)) {
		l.Players = append(l.Players, Player{id, players[id]})
	}
}
