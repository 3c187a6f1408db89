package viewer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/loopback"
	"example.com/trainbot/protocol"
)

const (
	maxSeriesTicks = 2000
	// One answer lists at most maxEvents events, and stops early once they have maxEffects effects.
	maxEvents  = 300
	maxEffects = 5000
)

// Server serves the viewer and the data of some recordings.
type Server struct {
	library library
	routes  *http.ServeMux
}

// NewServer opens the first input that can be opened, and fails if none can. It opens the others on request.
func NewServer(inputs []playback.Input, options playback.Options) (*Server, error) {
	s := &Server{library{inputs: inputs, options: options, open: map[int]*playback.Timeline{}}, http.NewServeMux()}
	var first error
	files := make([]packedFile, len(inputs))
	for i, input := range inputs {
		files[i].Name = input.Name
		if len(s.library.open) == 0 {
			if err := s.library.load(i); err != nil {
				first, files[i].Error = cmp.Or(first, err), err.Error()
			}
		}
	}
	if len(s.library.open) == 0 {
		return nil, first
	}
	s.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = writePage(w, files, true) // only the connection can fail
	})
	route(s, "overview", func(t *playback.Timeline, _ query) (overview, error) { return overviewOf(t), nil })
	route(s, "cause", findCause)
	route(s, "frame", func(t *playback.Timeline, q query) (*playback.Frame, error) { return t.Frame(q.moment) })
	route(s, "track", func(t *playback.Timeline, q query) ([]playback.TrackPage, error) { return t.Track(q.moment) })
	route(s, "series", series)
	route(s, "events", events)
	return s, nil
}

// Close releases the files.
func (s *Server) Close() error { return s.library.close() }

// Listen opens a port, and refuses any address but loopback, since the viewer has no login.
func Listen(address string) (net.Listener, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/")
	if !strings.Contains(address, ":") {
		if _, err := strconv.ParseUint(address, 10, 16); err == nil {
			address = ":" + address
		} else {
			address += ":0"
		}
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !loopback.IsHost(host) {
		return nil, fmt.Errorf("%s is not a loopback address, and the viewer serves no other; "+
			"to share a recording, write a page with --out", host)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// ServeHTTP refuses other host names, by which a web site could have a browser read the recordings.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	loopback.Only(s.routes).ServeHTTP(w, r)
}

// query is the parameters of any request. Those that are missing are zero.
type query struct {
	incident int
	moment   playback.Moment
	filter   playback.Filter
}

func parseQuery(values url.Values) (q query, err error) {
	number := func(name string) uint32 {
		n, bad := strconv.ParseUint(cmp.Or(values.Get(name), "0"), 10, 32)
		if bad != nil {
			err = fmt.Errorf("%s is not a whole number from 0 to 4294967295", name)
		}
		return uint32(n)
	}
	q.incident = int(number("incident"))
	q.moment = playback.Moment{Part: int(number("part")), Tick: number("tick")}
	q.filter.Range = playback.Range{Part: q.moment.Part, First: number("first"), Last: number("last")}
	q.filter.Tag, q.filter.From = values.Get("tag"), int(number("from"))
	if text := values.Get("train"); text != "" && err == nil {
		q.filter.Train = new(protocol.GUID)
		*q.filter.Train, err = protocol.ParseGUID(text)
	}
	return q, err
}

var (
	errBadQuery = errors.New("the request asks for something that is out of range")
	// errOtherFile is for a page that has outlived its server, whose address another has taken.
	errOtherFile = errors.New("trainbot no longer serves this recording; reload the page to see what it serves now")
)

func route[T any](s *Server, name string, answer func(*playback.Timeline, query) (T, error)) {
	s.routes.HandleFunc("GET /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		values := r.URL.Query()
		q, err := parseQuery(values)
		file := slices.IndexFunc(s.library.inputs, func(i playback.Input) bool { return i.Name == values.Get("file") })
		if err != nil || file < 0 {
			http.Error(w, cmp.Or(err, errOtherFile).Error(), http.StatusBadRequest)
			return
		}
		var result T
		err = s.library.with(file, func(t *playback.Timeline) (err error) {
			if values.Has("stamp") && values.Get("stamp") != stampOf(t) {
				return errOtherFile
			}
			result, err = answer(t, q)
			return err
		})
		switch {
		case errors.Is(err, errBadQuery), errors.Is(err, errOtherFile):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil && !errors.Is(err, playback.ErrNoState): // a tick with no state is answered with null
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // only the connection can fail
		}
	})
}

func findCause(t *playback.Timeline, q query) ([]incident, error) {
	if q.incident >= len(t.Findings) {
		return nil, errBadQuery
	}
	return explain(t, t.Findings[q.incident])
}

func series(t *playback.Timeline, q query) ([]*playback.Frame, error) {
	if q.filter.Train == nil || q.filter.Last-q.filter.First > maxSeriesTicks {
		return nil, errBadQuery
	}
	frames := []*playback.Frame{}
	err := t.Frames(q.filter.Range, q.filter.Train, func(frame *playback.Frame, _ func() []playback.TrackPage) bool {
		frames = append(frames, frame)
		return true
	})
	return frames, err
}

type eventList struct {
	Events []*playback.Event `json:"events"`
	// Next is where the list goes on, if it does.
	Next int `json:"next,omitempty"`
}

func events(t *playback.Timeline, q query) (eventList, error) {
	list, effects := eventList{Events: []*playback.Event{}}, 0
	err := t.Events(q.filter, func(event *playback.Event) bool {
		if len(list.Events) == maxEvents || effects > maxEffects {
			list.Next = event.Number
			return false
		}
		list.Events, effects = append(list.Events, event), effects+len(event.Effects)
		return true
	})
	return list, err
}
