package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/secret"
)

// Outline is a scenario's file, from which roles and steps can be left out.
type Outline struct {
	// Parts are in the order of the file, each role and each repeat before its steps.
	Parts []Part

	root *value
	// included has the steps of each include, by its place.
	included map[string]*value
	vars     map[string]*yaml.Node
}

// Part is a role or a step.
type Part struct {
	// At is its place, as in a failure.
	At       string
	IsAction bool
	// Depth is 0 for a role, 1 for its steps, and more for those in a repeat or an include.
	Depth int
}

// Without writes the scenario as one file without some of its parts. That has a seed and the variables' values, but no
// secret.
func (o *Outline) Without(left []Part, seed uint64) string {
	places := map[string]bool{}
	for _, part := range left {
		places[part.At] = true
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	top.Content = append(top.Content, scalar("seed", false), scalar(strconv.FormatUint(seed, 10), false))
	if len(o.vars) > 0 {
		vars := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.Sorted(maps.Keys(o.vars)) {
			vars.Content = append(vars.Content, scalar(name, false), o.vars[name])
		}
		top.Content = append(top.Content, scalar("vars", false), vars)
	}
	for i, key := range o.root.keys {
		if word := keyword(key.text); word != "vars" && word != "seed" {
			top.Content = append(top.Content, o.node(key, places), o.node(o.root.items[i], places))
		}
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(top) // a tree of plain nodes, into memory
	return secret.Hide(text.String())
}

func scalar(text string, quoted bool) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if quoted {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func (o *Outline) node(v *value, left map[string]bool) *yaml.Node {
	node := &yaml.Node{Kind: v.kind}
	switch v.kind {
	case empty:
		return scalar("null", false)
	case yaml.ScalarNode:
		return scalar(v.text, v.quoted)
	case yaml.MappingNode:
		for i, key := range v.keys {
			if !left[key.place()] {
				node.Content = append(node.Content, o.node(key, left), o.node(v.items[i], left))
			}
		}
	default:
		for _, item := range v.items {
			switch steps := o.included[item.place()]; {
			case left[item.place()]:
			case steps != nil:
				node.Content = append(node.Content, o.node(steps, left).Content...)
			default:
				node.Content = append(node.Content, o.node(item, left))
			}
		}
	}
	return node
}
