package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Checkout returns the root of the checkout in which this program started.
func Checkout() (string, error) {
	for dir := startupToolbox.workDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "plugins", "cmd")) {
			return dir, nil
		}
	}
	return "", errors.New("the plugins' source is not here: run this inside the releaseproof checkout")
}

// BuildPlugins builds every plugin and returns their folder. The folder is kept, inside the checkout,
// so that the next build links only what changed.
func BuildPlugins(ctx context.Context) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", ".test")
	if err := errors.Join(os.MkdirAll(dir, 0o755), touchSources(root)); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return "", fmt.Errorf("wait for another build of the plugins: %w", err)
	}
	defer lock.Close()
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w",
		"-o", dir+string(filepath.Separator), "./plugins/cmd/...")
	cmd.Dir, cmd.Env = root, append([]string{"CGO_ENABLED=0"}, startupToolbox.environ...)
	_, err = output(cmd)
	return dir, err
}

// touchSources looks at each source file, because "go test" reuses a result until a file that the test
// itself looked at changes.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "bin"):
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
}
