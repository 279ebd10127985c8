package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	pollInterval = 50 * time.Millisecond
	// patience is generous because test packages boot their clusters side by side, beside the compiler.
	patience       = 3 * time.Minute
	requestTimeout = 5 * time.Second
)

var (
	errPortTaken = errors.New("another process took its port")
	errNotFound  = errors.New("not found")
)

// await polls until check returns nil. It gives up at once when one of the cluster's servers has exited.
func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if crash := c.crashed(); crash != nil {
			return crash
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			newest := c.servers[len(c.servers)-1]
			return fmt.Errorf("wait for %s: %w; last answer: %w; the log of %s ends:\n%s", what, ctx.Err(), err, newest.name, newest.logTail())
		case <-time.After(pollInterval):
		}
	}
}

func (c *Cluster) awaitPath(ctx context.Context, user, path string) error {
	return c.await(ctx, path, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err := c.get(ctx, user, path)
		return err
	})
}

func (c *Cluster) crashed() error {
	for _, s := range c.servers {
		if s.running() {
			continue
		}
		tail := s.logTail()
		// The second wording is Windows's.
		if strings.Contains(tail, "address already in use") || strings.Contains(tail, "Only one usage of each socket address") {
			return fmt.Errorf("%s exited: %w", s.name, errPortTaken)
		}
		return fmt.Errorf("%s ended with %s; its log ends:\n%s", s.cmd.Path, s.cmd.ProcessState, tail)
	}
	return nil
}

func (c *Cluster) get(ctx context.Context, user, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.credentials.tokens[user])
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("GET %s: %w", path, err)
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("GET %s: %w", path, errNotFound)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return body, nil
}
