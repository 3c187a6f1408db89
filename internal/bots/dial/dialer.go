package dial

import "example.com/trainbot/protocol/wire"

// Dialer returns how the bot with that number would connect, for a caller that manages its own connections. Links are
// not applied.
func (p *Plan) Dialer(number int, name string) (wire.Dialer, wire.Address, error) {
	if err := p.checkRow(number); err != nil {
		return wire.Dialer{}, wire.Address{}, err
	}
	id := p.identity(number, name)
	address, err := p.address(id, wire.Address{})
	return p.dialer(id), address, err
}
