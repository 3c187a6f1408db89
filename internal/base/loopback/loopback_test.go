package loopback_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/base/loopback"
)

func status(t *testing.T, listensOn, host string) int {
	request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Host = host
	address := &net.TCPAddr{IP: net.ParseIP(listensOn)}
	loopback.Guard(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(answer, request)
	return answer.Code
}

func TestALoopbackListenerAnswersOnlyALoopbackHost(t *testing.T) {
	for _, listensOn := range []string{"127.0.0.1", "127.0.1.1", "::1"} {
		for _, host := range []string{"localhost", "LocalHost:80", "127.0.0.1:9", "127.8.0.1", "[::1]", "[::1]:9"} {
			assert.Equal(t, http.StatusOK, status(t, listensOn, host), host)
		}
		for _, host := range []string{"", "page.example:9", "localhost.example", "127.0.0.1.example", "0.0.0.0:9"} {
			assert.Equal(t, http.StatusForbidden, status(t, listensOn, host), host)
		}
	}
}

func TestAListenerOnTheNetworkAnswersEveryHost(t *testing.T) {
	for _, listensOn := range []string{"0.0.0.0", "::", "192.0.2.1"} {
		assert.Equal(t, http.StatusOK, status(t, listensOn, "host.docker.internal:9100"), listensOn)
	}
}
