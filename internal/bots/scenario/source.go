// Package scenario is the scenario language. Package scenarios is its public face, and docs/scenarios.md its reference.
package scenario

import (
	"fmt"

	"example.com/trainbot/internal/base/yamlfile"
)

// Limits on a scenario with all that it includes.
const (
	MaxBytes   = 256 << 10
	maxValues  = 100_000
	maxNesting = yamlfile.MaxNesting
	maxBots    = 10_000
)

// source is one file of a scenario.
type source struct {
	path string
	file *yamlfile.File
}

// place is a spot in a source. Lines and columns count from 1.
type place struct {
	source       *source
	line, column int
}

func (p place) String() string { return fmt.Sprintf("%s:%d:%d", p.source.path, p.line, p.column) }

func (p place) text() string { return p.source.file.Line(p.line) }

// Error is a fault in a scenario file.
type Error = yamlfile.Error

// fail ends the parse. A scenario has one first error, so unwinding to Load keeps every rule to a line.
func (p place) fail(message string) { panic(p.error(message)) }

func (p place) error(message string) *Error { return p.source.file.ErrorAt(p.line, p.column, message) }

func suggest(word string, known []string) string { return yamlfile.Suggest(word, known) }
