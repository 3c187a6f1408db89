package secret

// List is the process's list of secrets.
type List struct{}

// Hide is the package's Hide.
func (List) Hide(text string) string { return Hide(text) }

// Keeper is a connection whose server may repeat secrets.
type Keeper interface{ Secrets() List }
