// Package version says which trainbot this is.
package version

import "runtime/debug"

// release is set by the release build, with -ldflags -X.
var release string

// String returns the release's name, or else what the Go toolchain knows of the build.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == "example.com/trainbot" && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}
