// Package version says which trainbot this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the release build, with -ldflags -X.
var release string

// String returns the release's name, or else the commit that the Go toolchain built from.
func String() string {
	info, _ := debug.ReadBuildInfo()
	switch {
	case release != "":
		return release
	case info == nil || info.Main.Path != "example.com/trainbot" || info.Main.Version == "(devel)":
		return "dev"
	}
	return cmp.Or(info.Main.Version, "dev") // a tag, or a pseudo-version that ends in the commit
}
