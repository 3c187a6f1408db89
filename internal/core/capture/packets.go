package capture

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
)

const (
	pcapngMagic = "\x0a\x0d\x0d\x0a"
	// maxPacketBytes is far more than a network card joins into one packet.
	maxPacketBytes = 1 << 20
)

// magics has pcap in both byte orders, with microseconds and with nanoseconds.
var magics = []string{pcapngMagic, "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"}

// Is reports whether a file starts as a pcap or pcapng file does, gzipped or not. It consumes nothing.
func Is(in *bufio.Reader) bool { return slices.Contains(magics, magicOf(in)) }

func magicOf(in *bufio.Reader) string {
	start, _ := in.Peek(in.Size()) // a shorter file gives what it has
	if unpacked, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		start, _ = io.ReadAll(io.LimitReader(unpacked, int64(len(pcapngMagic))))
	}
	return string(start[:min(len(start), len(pcapngMagic))])
}

// packets gives the packets of a file.
type packets struct {
	source gopacket.ZeroCopyPacketDataSource
	link   layers.LinkType
	// count is how many have been read, and truncated how many of those the capture cut short.
	count, truncated int
}

func openPackets(in *bufio.Reader) (*packets, error) {
	if magicOf(in) == pcapngMagic {
		source, err := pcapgo.NewNgReader(in, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return &packets{source: source}, err
	}
	source, err := pcapgo.NewReader(in)
	if err != nil {
		return nil, err
	}
	source.SetSnaplen(maxPacketBytes)
	return &packets{source: source, link: source.LinkType()}, nil
}

// route is one direction of a TCP connection.
type route struct{ hosts, ports gopacket.Flow }

func (r route) reverse() route { return route{r.hosts.Reverse(), r.ports.Reverse()} }

func (r route) destination() string {
	return net.JoinHostPort(r.hosts.Dst().String(), r.ports.Dst().String())
}

// segment is a TCP packet. It is valid until the next is read.
type segment struct {
	*layers.TCP
	route route
	at    time.Time
}

// next passes over all that is not TCP. Checksums are not looked at, since most cards fill them in after the capture.
func (p *packets) next() (segment, error) {
	for {
		data, info, err := p.source.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return segment{}, err
		}
		p.count++
		if info.CaptureLength < info.Length {
			p.truncated++
		}
		if len(info.AncillaryData) > 0 {
			p.link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		packet := gopacket.NewPacket(data, p.link, gopacket.NoCopy)
		var hosts gopacket.Flow // the innermost, if there is a tunnel
		for _, layer := range packet.Layers() {
			if network, ok := layer.(gopacket.NetworkLayer); ok {
				hosts = network.NetworkFlow()
			} else if tcp, ok := layer.(*layers.TCP); ok && packet.ErrorLayer() == nil {
				return segment{tcp, route{hosts, tcp.TransportFlow()}, info.Timestamp}, nil
			}
		}
	}
}
