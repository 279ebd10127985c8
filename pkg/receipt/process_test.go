//go:build linux || darwin

package receipt_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/releaseproof/releaseproof/pkg/receipt"
)

const jobVariable = "RECEIPT_TEST_WRITER"

// job is the work of the test binary when it runs as a writer.
type job struct {
	count, summaryBytes int
	// room, where set, is the size past which no file can grow.
	room uint64
}

func TestMain(m *testing.M) {
	var j job
	if _, err := fmt.Sscan(os.Getenv(jobVariable), &j.count, &j.summaryBytes, &j.room); err != nil {
		os.Exit(m.Run())
	}
	if err := j.write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// write prints "ready", and then each head that Append has acknowledged.
func (j job) write(path string) error {
	if j.room > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: j.room, Max: j.room}); err != nil {
			return err
		}
	}
	w, err := receipt.Open(context.Background(), path, auditor)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	for range j.count {
		done, err := w.Append(context.Background(), passing(strings.Repeat("x", j.summaryBytes)))
		if err != nil {
			return err
		}
		fmt.Println(done.Head)
	}
	return nil
}

func (j job) command(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], path)
	cmd.Env = append(os.Environ(), fmt.Sprint(jobVariable, "=", j.count, j.summaryBytes, j.room))
	return cmd
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	path := logWith(t, "")
	link := path + "-link"
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	printed := make([][]byte, 12)
	var writers errgroup.Group
	for i := range printed {
		writers.Go(func() (err error) {
			printed[i], err = job{count: 20}.command(t, []string{path, link}[i%2]).Output()
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	var acknowledged []string
	for _, out := range printed {
		acknowledged = append(acknowledged, strings.Fields(string(out))[1:]...)
	}
	kept := verified(t, path)
	slices.Sort(acknowledged)
	if slices.Sort(kept); len(kept) != 12*20 || !slices.Equal(kept, acknowledged) {
		t.Errorf("%d receipts were acknowledged, and %d kept", len(acknowledged), len(kept))
	}
}

// killAfter kills a busy writer, and returns the heads that it had acknowledged.
func killAfter(cmd *exec.Cmd, delay time.Duration) ([]string, error) {
	cmd.Stderr = os.Stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	out := bufio.NewReader(pipe)
	_, notReady := out.ReadString('\n')
	time.Sleep(delay)
	killErr := cmd.Process.Kill()
	heads, readErr := io.ReadAll(out)
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		return nil, fmt.Errorf("the writer ended by itself: %w", err)
	}
	return strings.Fields(string(heads)), errors.Join(notReady, killErr, readErr)
}

func TestTwoHundredKills(t *testing.T) {
	path := logWith(t, "")
	acknowledged := make([][]string, 200)
	random := rand.New(rand.NewPCG(6, 200))
	var kills errgroup.Group
	// Two at a time, so that a writer dies holding the lock that another waits for.
	kills.SetLimit(2)
	for i := range acknowledged {
		// A line of many pages takes long enough to write that a kill can land inside it.
		cmd, delay := job{count: 1 << 20, summaryBytes: random.IntN(100 << 10)}.command(t, path), time.Duration(random.IntN(20_000))*time.Microsecond
		kills.Go(func() (err error) {
			acknowledged[i], err = killAfter(cmd, delay)
			return err
		})
	}
	if err := kills.Wait(); err != nil {
		t.Fatal(err)
	}
	all := append(slices.Concat(acknowledged...), appendOne(t, path).Head)
	kept := verified(t, path)
	for _, head := range all {
		if !slices.Contains(kept, head) {
			t.Errorf("%s was acknowledged, and is lost", head)
		}
	}
	t.Logf("%d receipts acknowledged, %d kept, %d torn lines", len(all), len(kept), strings.Count(contentOf(t, path+receipt.TornSuffix), "\n"))
}

// A limit on file size stands in for a full disk: a write stops short in the same way.
func TestAFullDiskLeavesALogThatContinues(t *testing.T) {
	lines, _ := chain(t, "ours", auditor, auditor)
	torn := lines[1][:300]
	for name, c := range map[string]struct {
		content, left, says string
		room                int
	}{
		"no room at all":           {lines[0], lines[0], "free some space", len(lines[0])},
		"room for half a line":     {lines[0], lines[0], "free some space", len(lines[0]) + 400},
		"no room for torn bytes":   {lines[0] + torn, lines[0] + torn, "setting an interrupted append aside", 100},
		"room for torn bytes only": {lines[0] + torn, lines[0], "300 torn bytes were set aside", len(lines[0]) + 400},
	} {
		t.Run(name, func(t *testing.T) {
			path := logWith(t, c.content)
			out, err := job{count: 1, room: uint64(c.room)}.command(t, path).CombinedOutput()
			if err == nil || !strings.Contains(string(out), c.says) || contentOf(t, path) != c.left {
				t.Fatalf("got %v, %s, and the log %q", err, out, contentOf(t, path))
			}
			appendOne(t, path)
			if len(verified(t, path)) != 2 || !strings.Contains(contentOf(t, path+receipt.TornSuffix), c.content[len(lines[0]):]) {
				t.Error("the log did not continue, or its torn bytes are lost")
			}
		})
	}
}
