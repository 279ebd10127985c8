package labtest

import (
	"context"
	"sync"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab"
)

var buildPlugins = sync.OnceValues(func() (string, error) { return lab.BuildPlugins(context.Background()) })

// Binaries returns the folder that holds the real plugins, such as kubectl-rollout_audit. The first call builds them.
func Binaries(t testing.TB) string {
	t.Helper()
	SkipIfShort(t)
	dir, err := buildPlugins()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
