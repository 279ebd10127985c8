// Package labtest starts the lab's components for one test, and stops them when it ends.
//
// A component that cannot be had fails the test. Outside CI, "go test -short" skips the tests that need a program.
package labtest

import (
	"os"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab"
)

// Cluster starts a cluster.
func Cluster(t testing.TB, opts lab.ClusterOptions) *lab.Cluster {
	t.Helper()
	SkipIfShort(t)
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	cluster, err := lab.StartCluster(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Errorf("stop cluster %s: %v", cluster.Name, err)
		}
	})
	return cluster
}

// Registry starts an empty registry. It needs no program, so -short does not skip it.
func Registry(t testing.TB) *lab.Registry {
	t.Helper()
	registry, err := lab.StartRegistry()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := registry.Close(); err != nil {
			t.Errorf("stop the registry: %v", err)
		}
	})
	return registry
}

// Tool returns the path of a program, installing it first where needed.
func Tool(t testing.TB, name string) string {
	t.Helper()
	SkipIfShort(t)
	path, err := lab.Tool(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// SkipIfShort skips the test under -short, unless CI is set. Tests that share a cluster of their own call it first.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() && os.Getenv("CI") == "" {
		t.Skip("needs the lab's programs: run without -short")
	}
}
