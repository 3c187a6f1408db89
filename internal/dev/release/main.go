// Command release builds an archive of trainbot for each platform, and a file of their checksums.
//
//	go run ./internal/dev/release -version v1.0.0
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/trainbot/internal/base/userfile"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

func main() {
	version := flag.String("version", "dev", "the release's name")
	out := flag.String("out", "dist", "the folder for the archives")
	targets := flag.String("targets", allTargets, "the platforms, as OS/ARCH")
	flag.Parse()
	if err := release(*version, *out, strings.Split(*targets, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version, out string, targets []string) error {
	var sums []byte
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		name, archive, err := build(version, system, arch)
		if err == nil {
			err = userfile.Write(filepath.Join(out, name), archive)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return userfile.Write(filepath.Join(out, "SHA256SUMS"), sums)
}

func build(version, system, arch string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "trainbot-release")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	name = fmt.Sprintf("trainbot_%s_%s_%s", version, system, arch)
	folder := filepath.Join(stage, name)
	compile := exec.Command("go", "build", "-trimpath", "-o", folder+string(filepath.Separator),
		"-ldflags", "-s -w -X example.com/trainbot/internal/base/version.release="+version, "./cmd/trainbot")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	compile.Stderr = os.Stderr
	if err := errors.Join(compile.Run(), os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs"))); err != nil {
		return "", nil, fmt.Errorf("%w (run this from the root of the checkout)", err)
	}
	for _, file := range []string{"README.md", "LICENSE"} {
		content, err := os.ReadFile(file)
		if err := errors.Join(err, os.WriteFile(filepath.Join(folder, file), content, 0o644)); err != nil {
			return "", nil, err
		}
	}
	extension, archive, err := pack(os.DirFS(stage), system == "windows")
	return name + extension, archive, err
}

func pack(files fs.FS, zipped bool) (extension string, archive []byte, err error) {
	var out bytes.Buffer
	if zipped {
		w := zip.NewWriter(&out)
		err = errors.Join(w.AddFS(files), w.Close())
		return ".zip", out.Bytes(), err
	}
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	err = errors.Join(w.AddFS(files), w.Close(), compressed.Close())
	return ".tar.gz", out.Bytes(), err
}
