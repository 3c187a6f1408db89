package dial

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"example.com/trainbot/client"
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
	network := "ip"
	if source, ok := local.(*net.TCPAddr); ok {
		if network = "ip6"; source.IP.To4() != nil {
			network = "ip4"
		}
	}
	found, err := p.config.Lookup(ctx, network, host)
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

// dialInTurn tries addresses until one connects, and tells tried of each.
func dialInTurn(ctx context.Context, dialer net.Dialer, ips []netip.Addr, port string, tried func(netip.Addr, string, error)) (net.Conn, error) {
	var failure error
	var failed netip.Addr
	for i, ip := range ips {
		if dialer.Timeout = nextAddressAfter; i == len(ips)-1 {
			dialer.Timeout = 0
		}
		address := net.JoinHostPort(ip.String(), port)
		socket, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), client.ErrTimeout) {
			return nil, err // the bot gave up, which says nothing about the address
		}
		if tried(ip, address, err); err == nil || ctx.Err() != nil {
			return socket, err
		}
		// On a machine without IPv6, what an IPv4 address said is the cause.
		if failure == nil || (failed.Is6() && ip.Is4()) {
			failure, failed = err, ip
		}
	}
	return nil, failure
}
