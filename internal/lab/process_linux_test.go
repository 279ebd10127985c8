package lab_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

// ownerDirVariable turns the test binary into a program that owns a cluster and waits to be killed.
const ownerDirVariable = "LAB_TEST_OWNER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDirVariable); dir != "" {
		ownCluster(dir)
		return
	}
	m.Run()
}

func ownCluster(dir string) {
	// Go cannot end the main thread, so keep the goroutine below off it.
	runtime.LockOSThread()
	go func() {
		// Never unlocked: this thread ends with the goroutine, and the cluster has to outlive it.
		runtime.LockOSThread()
		cluster, err := lab.StartCluster(context.Background(), lab.ClusterOptions{Dir: dir})
		if err != nil {
			panic(err)
		}
		fmt.Println(cluster.Name)
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestClusterEndsWithAKilledOwner(t *testing.T) {
	labtest.SkipIfShort(t)
	dir := t.TempDir()
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerDirVariable+"="+dir), os.Stderr
	if _, err := owner.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := owner.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("the owner started no cluster: %v", err)
	}
	time.Sleep(300 * time.Millisecond) // for the thread to end
	if got := processesUsing(t, dir); got != 2 {
		t.Fatalf("%d servers run, want etcd and kube-apiserver", got)
	}

	if err := owner.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = owner.Wait() // reports the kill
	eventually(t, "the servers are gone", func() bool { return processesUsing(t, dir) == 0 })
}

func processesUsing(t *testing.T, dir string) int {
	t.Helper()
	commandLines, err := filepath.Glob("/proc/[0-9]*/cmdline")
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for _, path := range commandLines {
		if arguments, err := os.ReadFile(path); err == nil && strings.Contains(string(arguments), dir) {
			count++
		}
	}
	return count
}
