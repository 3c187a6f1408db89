// Package version says which trainbot this is.
package version

import (
	"fmt"
	"runtime/debug"
)

// release is set by the release build, with -ldflags -X.
var release string

// String returns the release's name, or else the commit that the Go toolchain built from.
func String() string {
	info, _ := debug.ReadBuildInfo()
	return describe(release, info)
}

func describe(release string, info *debug.BuildInfo) string {
	switch {
	case release != "":
		return release
	case info == nil || info.Main.Path != "example.com/trainbot":
		return "dev"
	case info.Main.Version != "(devel)" && info.Main.Version != "":
		return info.Main.Version // a tag, or a pseudo-version that ends in the commit
	}
	version := "dev"
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			version = fmt.Sprintf("%s-%.12s", version, setting.Value)
		} else if setting.Key == "vcs.modified" && setting.Value == "true" {
			version += "+dirty"
		}
	}
	return version
}
