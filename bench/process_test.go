//go:build unix

package bench

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"
)

// process is a command to measure, and the exit code that it must end with.
type process struct {
	args []string
	env  []string
	exit int
}

// measurement is what one run of a process took.
type measurement struct {
	wall, cpu time.Duration
	peakMB    float64
	stdout    []byte
}

// run starts the process with an empty home folder, so that no run gains from another's cache.
func (p process) run(b *testing.B) measurement {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), p.args[0], p.args[1:]...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir()}, p.env...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	forgetOwnPeak()
	start := time.Now()
	err := cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if state.ExitCode() != p.exit {
		b.Fatalf("%v: exit code %d (%v), want %d\n%s%.2000s", p.args, state.ExitCode(), err, p.exit, &stderr, &stdout)
	}
	return measurement{wall, state.UserTime() + state.SystemTime(), peakMB(state), stdout.Bytes()}
}

// median returns the run whose wall time is the median, with the highest peak of all runs.
func (p process) median(b *testing.B, runs int) measurement {
	b.Helper()
	all, peak := make([]measurement, runs), 0.0
	for i := range all {
		all[i] = p.run(b)
		peak = max(peak, all[i].peakMB)
	}
	slices.SortFunc(all, func(x, y measurement) int { return cmp.Compare(x.wall, y.wall) })
	all[runs/2].peakMB = peak
	return all[runs/2]
}

// peakMB is the peak resident set. Linux starts a child's count at its parent's peak, so this is an
// upper bound: keep the benchmark's own memory small.
func peakMB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak / 1e6
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// forgetOwnPeak keeps an earlier benchmark's memory out of the next child's count, on Linux.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}
