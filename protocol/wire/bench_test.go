package wire

import (
	"bytes"
	"net"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkTick sends each of 200 waiting connections one burst, and waits until all have read it. The time includes
// the sender's. B/idle-conn is the heap and stack that a waiting connection keeps, with both of its sockets.
func BenchmarkTick(b *testing.B) {
	const conns = 200
	for burst, frames := range map[string]int{"bundle": 1, "block-states": 200} {
		for _, name := range []string{"ws", "tcp"} {
			b.Run(burst+"/"+name, func(b *testing.B) {
				tick := bytes.Repeat(wires[name].frame(make([]byte, 190)), frames)
				var read sync.WaitGroup
				servers := make([]net.Conn, conns)
				before := memoryInUse()
				for i := range servers {
					var conn Conn
					if name == "ws" {
						conn, servers[i] = clientEnd(b, httptest.NewServer, nil, nil)
					} else {
						var client net.Conn
						client, servers[i] = socketPair(b)
						conn, _ = wires[name].open(client, testLimit)
					}
					go readTicks(conn, frames, read.Done)
				}
				b.ReportAllocs()
				for b.Loop() {
					read.Add(conns)
					for _, server := range servers {
						if _, err := server.Write(tick); err != nil {
							require.NoError(b, err)
						}
					}
					read.Wait()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*conns), "ns/conn-tick")
				b.ReportMetric(float64(memoryInUse()-before)/conns, "B/idle-conn")
			})
		}
	}
}

func readTicks(conn Conn, frames int, done func()) {
	for ; ; done() {
		for range frames {
			if _, err := conn.ReadFrame(); err != nil {
				return
			}
		}
	}
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools keep their content for one collection
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}
