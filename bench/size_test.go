//go:build unix

package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

// BenchmarkStart compares each binary's size, and its time to print its help, with kubectl's.
func BenchmarkStart(b *testing.B) {
	const runs = 31
	megabytes := func(path string) float64 {
		info, err := os.Stat(path)
		if err != nil {
			b.Fatal(err)
		}
		return float64(info.Size()) / 1e6
	}
	kubectl := labtest.Tool(b, "kubectl")
	names := []string{"cub-releaseproof"}
	for _, plugin := range cli.PluginNames {
		names = append(names, cli.Executable(plugin))
	}
	for _, name := range names {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(labtest.Binaries(b), name)
			peer := process{args: []string{kubectl, "--help"}}.median(b, runs)
			ours := process{args: []string{path, "--help"}}.median(b, runs)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(megabytes(path), "MB")
			b.ReportMetric(megabytes(path)/megabytes(kubectl), "x-kubectl-size")
			b.ReportMetric(ours.wall.Seconds()*1000, "ms")
			b.ReportMetric(ratio(ours.wall, peer.wall), "x-kubectl-start")
		})
	}
}
