package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/base/network"
)

// nextAddressAfter is how long a silent address is given when there is another. It allows for one lost SYN.
const nextAddressAfter = 2 * time.Second

// addressesFor resolves a name, and orders its addresses for one bot. Bots take the addresses in turn, since the
// system's resolver would send them all to the first. The rest follow in an order that also differs between bots,
// so that those of a dead address do not all land on its neighbour.
func (p *Plan) addressesFor(ctx context.Context, bot int, host string, local net.Addr) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	family := "ip"
	if source, ok := local.(*net.TCPAddr); ok {
		family = "ip6"
		if source.IP.To4() != nil {
			family = "ip4"
		}
	}
	found, err := p.config.Lookup(ctx, family, host)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, errors.New(host + " has no address")
	}
	all := make([]netip.Addr, len(found))
	for i, ip := range found {
		all[i] = ip.Unmap()
	}
	slices.SortFunc(all, netip.Addr.Compare)
	all = slices.Compact(all)
	if len(all) == 1 {
		return all, nil
	}
	own := bot % len(all)
	rest, turn := slices.Concat(all[:own], all[own+1:]), bot/len(all)%(len(all)-1)
	return slices.Concat(all[own:own+1], rest[turn:], rest[:turn]), nil
}

// connect tries a host's addresses in turn, and says which one it reached.
func (b *botNetwork) connect(ctx context.Context, dialer net.Dialer, hostPort string) (net.Conn, string, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, "", err
	}
	ips, err := b.run.plan.addressesFor(ctx, b.identity.number, host, dialer.LocalAddr)
	if err != nil {
		return nil, "", err
	}
	var misses []error
	for i, ip := range ips {
		dialer.Timeout = nextAddressAfter
		if i == len(ips)-1 {
			dialer.Timeout = 0
		}
		address := net.JoinHostPort(ip.String(), port)
		socket, err := network.Dial(&dialer, ctx, "tcp", address)
		if err == nil {
			b.count(connections.Address{Address: address, Connections: 1})
			b.warnOf(misses, ips, host)
			return socket, address, nil
		}
		// A bot that gave up says nothing about the address.
		if ctx.Err() == nil || errors.Is(context.Cause(ctx), client.ErrTimeout) {
			b.count(connections.Address{Address: address, Unreachable: 1})
		}
		if ctx.Err() != nil {
			return nil, "", err
		}
		misses = append(misses, err)
	}
	// On a machine without IPv6, what an IPv4 address said is the cause.
	return nil, "", misses[max(0, slices.IndexFunc(ips, netip.Addr.Is4))]
}

// warnOf passes over a machine without IPv6, and a server on only one of localhost's addresses.
func (b *botNetwork) warnOf(misses []error, ips []netip.Addr, host string) {
	for i, err := range misses {
		noIPv6 := ips[i].Is6() && (errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EADDRNOTAVAIL))
		if host != "localhost" && !noIPv6 {
			b.warn(fmt.Sprintf("one address of %s could not be reached, so bots went to another: %s", host, err))
		}
	}
}
