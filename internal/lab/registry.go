package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/distribution/distribution/v3/configuration"
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/inmemory" // registers the driver
	"github.com/sirupsen/logrus"
)

// Registry is the CNCF distribution registry, in this process and in memory. It speaks plain HTTP and asks for no login.
type Registry struct {
	// Host is the loopback address and port, as a reference spells it.
	Host string
	// Handler serves the same content. Wrap it in a server of your own to add a login, TLS or faults.
	Handler http.Handler

	app    *handlers.App
	server *http.Server
}

// StartRegistry serves an empty registry until Close.
func StartRegistry() (*Registry, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, fmt.Errorf("start the registry: %w", err)
	}
	// distribution logs every request to logrus's global logger, and keeps the way to replace it internal.
	logrus.SetOutput(io.Discard)

	config := &configuration.Configuration{Storage: configuration.Storage{
		"inmemory":    {},
		"delete":      {"enabled": true},
		"maintenance": {"uploadpurging": map[any]any{"enabled": false}},
	}}
	config.Catalog.MaxEntries = 1000
	// Upload locations then lead back through whatever server wraps Handler.
	config.HTTP.RelativeURLs = true
	// The bare application, unlike package registry, sets up no telemetry exporter.
	app := handlers.NewApp(context.Background(), config)

	server := &http.Server{Handler: app, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // returns once Close is called
	return &Registry{Host: listener.Addr().String(), Handler: app, app: app, server: server}, nil
}

// Close stops serving.
func (r *Registry) Close() error {
	return errors.Join(r.server.Close(), r.app.Shutdown())
}
