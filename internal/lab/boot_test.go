package lab_test

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

func TestClusterSurvivesATakenPort(t *testing.T) {
	for server, index := range map[string]int{"etcd": 0, "kube-apiserver": 2} {
		t.Run(server, func(t *testing.T) {
			taken, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer taken.Close()
			attempts := lab.UsePortOnce(t, index, strconv.Itoa(taken.Addr().(*net.TCPAddr).Port))
			dir := t.TempDir()

			cluster := labtest.Cluster(t, lab.ClusterOptions{Dir: dir})
			if *attempts < 2 {
				t.Errorf("started in %d attempt, want a second", *attempts)
			}
			if got := kubectl(t, cluster, "get", "--raw", "/readyz"); strings.TrimSpace(got) != "ok" {
				t.Errorf("/readyz answers %q, want ok", got)
			}
			if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
				t.Errorf("the folder holds %v (error %v), want only the attempt that worked", entries, err)
			}
		})
	}
}
