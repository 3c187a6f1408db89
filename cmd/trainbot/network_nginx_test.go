package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/dev/fixture"
)

// newCertificates returns a folder with NAME.pem and NAME.key for ca, and for a server and a client that it has signed.
func newCertificates(t *testing.T) string {
	dir := t.TempDir()
	save := func(name, kind string, der []byte, err error) {
		require.NoError(t, err)
		require.NoError(t,
			os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	var ca *x509.Certificate
	var caKey *ecdsa.PrivateKey
	for _, name := range []string{"ca", "server", "client"} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		certificate := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour),
			NotAfter: time.Now().Add(time.Hour),
			IsCA:     name == "ca", BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}
		if certificate.IsCA {
			ca, caKey = certificate, key
		}
		der, err := x509.CreateCertificate(rand.Reader, certificate, ca, key.Public(), caKey)
		save(name+".pem", "CERTIFICATE", der, err)
		der, err = x509.MarshalPKCS8PrivateKey(key)
		save(name+".key", "PRIVATE KEY", der, err)
	}
	return dir
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {}
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	log_format login '$ssl_client_verify $http_authorization';
	access_log access.log login;
	map $http_authorization $known { default 0; %s }
	server {
		listen %s ssl;
		ssl_certificate server.pem; ssl_certificate_key server.key;
		ssl_client_certificate ca.pem; ssl_verify_client on;
		location / {
			if ($known = 0) { return 401 "unknown token"; }
			proxy_pass %s;
			proxy_http_version 1.1;
			proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
		}
	}
}`

// startNginx puts mutual TLS and a check of tokens in front of a server. It returns its URL, and a function that
// stops it and returns its access log.
func startNginx(t *testing.T, dir, behind string, tokens []string) (url string, stop func() []string) {
	program := fixture.Needs(t, "nginx", "/usr/sbin/nginx")
	// nginx cannot listen on port 0, so it gets a port that was free a moment ago.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	known := `"Bearer ` + strings.Join(tokens, `" 1; "Bearer `) + `" 1;`
	config := fmt.Sprintf(nginxConfig, known, listener.Addr(), strings.Replace(behind, "ws", "http", 1))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))
	require.NoError(t, listener.Close())
	nginx := spawn(t, program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.await("nginx/") // it logs its version once it listens
	return "wss://" + listener.Addr().String(), func() []string {
		require.NoError(t, nginx.Process.Signal(syscall.SIGTERM))
		require.Zero(t, nginx.exitCode(), nginx.seen.String())
		text, err := os.ReadFile(filepath.Join(dir, "access.log"))
		require.NoError(t, err)
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
}

func TestFiftyBotsWithATokenEachPassThroughNginxWithMutualTLS(t *testing.T) {
	onlyInCI(t)
	t.Parallel()
	const bots = 50
	dir := newCertificates(t)
	path, tokens := tokenFile(t, bots)
	url, stop := startNginx(t, dir, serve(t, fiveTrains, 20, anyPort).ws, tokens)
	load := func(flags, header string) outcome {
		return summarised(t, "load %s --ticks 20 --ca %s --credentials %s --header %s "+flags, url, dir+"/ca.pem", path,
			header)
	}
	identity := fmt.Sprintf(" --cert %[1]s/client.pem --key %[1]s/client.key", dir)

	o := load("--bots 50 --net 4g,share=10%"+identity, "Authorization: Bearer {token}").requirePass(t)
	assert.Equal(t, bots, o.Bots.Joined)
	assert.Zero(t, o.Metrics["errors"].Count)

	o = load("--bots 1 --join-timeout 1s", "Authorization: Bearer {token}")
	assert.Equal(t, verdict.Broken, o.Verdict)
	assert.Contains(t, o.Reason, "No required SSL certificate was sent")

	o = load("--bots 1 --join-timeout 1s"+identity, "Authorization: Bearer {user}")
	assert.Equal(t, verdict.Broken, o.Verdict)
	assert.Contains(t, o.Reason, "HTTP 401 Unauthorized: unknown token")

	logins := stop()
	for _, token := range tokens {
		assert.True(t, slices.Contains(logins, "SUCCESS Bearer "+token), token)
	}
}
