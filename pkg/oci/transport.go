package oci

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	dialTimeout = 10 * time.Second
	// stallTimeout bounds each wait for the registry. A long download that moves is never cut.
	stallTimeout = 20 * time.Second
	maxRetries   = 4
	maxRetryWait = 30 * time.Second
	maxRedirects = 10
)

var errStalled = fmt.Errorf("no answer for %s", stallTimeout)

func newHTTPClient(roots *x509.CertPool) *http.Client {
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: parallelLayers,
		IdleConnTimeout:     time.Minute,
		// Digests cover the bytes as stored.
		DisableCompression: true,
	}
	return &http.Client{
		Transport:     &retry.Transport{Base: stallGuard{base}, Policy: func() retry.Policy { return retryPolicy{} }},
		CheckRedirect: dropLoginOnRedirect,
	}
}

// dropLoginOnRedirect is stricter than net/http, which keeps a login for other ports and subdomains.
func dropLoginOnRedirect(req *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme {
		req.Header.Del("Authorization")
	}
	return nil
}

type retryPolicy struct{}

// Retry returns how long to wait, or a negative time to give up.
func (retryPolicy) Retry(attempt int, resp *http.Response, err error) (time.Duration, error) {
	wait := 200 * time.Millisecond << attempt
	if dropped := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET); dropped && attempt < maxRetries {
		return wait, nil
	}
	if err != nil || attempt >= maxRetries || !isTransient(resp.StatusCode) {
		return -1, nil //nolint:nilerr // The transport returns the request's own error.
	}
	after := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if moment, err := http.ParseTime(after); err == nil {
		wait = max(0, time.Until(moment))
	}
	if wait > maxRetryWait {
		return -1, nil
	}
	return wait, nil
}

func isTransient(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// stallGuard ends a request whose upload, answer or body stops moving.
type stallGuard struct{ next http.RoundTripper }

func (g stallGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	release := func() {
		timer.Stop()
		cancel(nil)
	}
	req = req.WithContext(ctx)
	if req.ContentLength > 0 {
		req.Body = watchedBody{req.Body, timer, func() {}}
	}
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	resp.Body = watchedBody{resp.Body, timer, release}
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	timer   *time.Timer
	release func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(stallTimeout)
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
