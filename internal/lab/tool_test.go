package lab

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func emptyToolbox(t *testing.T) toolbox {
	t.Helper()
	box := startupToolbox
	box.cache, box.kubernetes, box.progress = t.TempDir(), "", io.Discard
	return box
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// onlyOnPath makes an empty file the one program on PATH.
func onlyOnPath(t *testing.T, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(t.TempDir(), name)
	writeFile(t, path, "")
	t.Setenv("PATH", filepath.Dir(path))
	return path
}

func TestFindPrefersPath(t *testing.T) {
	want := onlyOnPath(t, "kube-apiserver")
	if got, err := emptyToolbox(t).find(t.Context(), "kube-apiserver"); err != nil || got != want {
		t.Errorf("got %q (error %v), want %q", got, err, want)
	}
}

func TestFindSaysWhatToDoNext(t *testing.T) {
	onlyOnPath(t, "kube-apiserver")
	for _, test := range []struct{ title, name, kubernetes, want string }{
		{"unknown program", "kubctl", "", "choose one of actionlint, "},
		{"no route", "flux", "", "install micromamba"},
		{"version not pinned", "kube-apiserver", "1.12", "set it to " + sourceKubernetes},
		{"forced build ignores PATH", "kube-apiserver", sourceKubernetes, "inside the releaseproof checkout"},
	} {
		t.Run(test.title, func(t *testing.T) {
			box := emptyToolbox(t)
			box.kubernetes, box.workDir = test.kubernetes, t.TempDir()
			if _, err := box.find(t.Context(), test.name); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got error %v, want one with %q", err, test.want)
			}
		})
	}
}

func TestInstallOnceServesConcurrentCallers(t *testing.T) {
	box := emptyToolbox(t)
	var installs atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			_, err := box.installOnce(t.Context(), "entry", func(dir string) error {
				installs.Add(1)
				time.Sleep(2 * pollInterval)
				return os.Mkdir(dir, 0o755)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got := installs.Load(); got != 1 {
		t.Errorf("installed %d times, want once", got)
	}
}

func TestInstallOnceDiscardsAnInterruptedInstallation(t *testing.T) {
	box, interrupted := emptyToolbox(t), errors.New("interrupted")
	_, err := box.installOnce(t.Context(), "entry", func(dir string) error {
		writeFile(t, filepath.Join(dir, "half"), "")
		return interrupted
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got error %v, want %v", err, interrupted)
	}
	dir, err := box.installOnce(t.Context(), "entry", func(dir string) error { return os.Mkdir(dir, 0o755) })
	if err != nil || exists(filepath.Join(dir, "half")) {
		t.Errorf("the second installation kept the first one's files, or failed: %v", err)
	}
}

func TestBuildStampsAndCachesAProgram(t *testing.T) {
	var progress bytes.Buffer
	box, checkout := emptyToolbox(t), t.TempDir()
	box.workDir, box.progress = filepath.Join(checkout, "pkg", "deep"), &progress
	writeFile(t, filepath.Join(checkout, "tools", "hello", "go.mod"), "module example.com/hello\n")
	writeFile(t, filepath.Join(checkout, "tools", "hello", "main.go"), "package main\nvar version string\nfunc main() { print(version) }\n")
	hello := &source{"hello", "example.com/hello", 1, func(string) []string { return []string{"main.version=stamped"} }}
	t.Setenv("HOME", filepath.Join(checkout, "home"))

	for range 2 {
		path, err := box.build(t.Context(), "hello", hello)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exec.Command(path).CombinedOutput(); err != nil || string(got) != "stamped" {
			t.Errorf("the program printed %q (error %v), want stamped", got, err)
		}
	}
	if strings.Count(progress.String(), "takes about 1 min") != 1 {
		t.Errorf("want one build announced, got:\n%s", &progress)
	}
	if exists(filepath.Join(checkout, "home")) {
		t.Error("the build used the HOME that the test set, and so an empty Go cache")
	}
}

func TestEverySourceIsPinned(t *testing.T) {
	for name, program := range programs {
		if program.source == nil {
			continue
		}
		dir, err := startupToolbox.moduleDir(program.source.folder)
		if err != nil {
			t.Fatal(err)
		}
		pins, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Contains(strings.Fields(string(pins)), program.source.pkg) {
			t.Errorf("%s/go.mod has no tool directive for %s", dir, program.source.pkg)
		}
		if program.controlPlane && !bytes.Contains(pins, []byte("k8s.io/kubernetes v"+sourceKubernetes+".")) {
			t.Errorf("%s is not pinned at %s in %s/go.mod", name, sourceKubernetes, dir)
		}
	}
}
