//go:build unix

package bench

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

// BenchmarkAuditLog names the writers from a 1 GB audit log, beside sha256sum on the same file.
func BenchmarkAuditLog(b *testing.B) {
	const limitMB = 100
	example, log := filepath.Join("..", "examples", "incident"), filepath.Join(b.TempDir(), "audit.log")
	writeAuditLog(b, log, 1<<30)
	m := process{exit: 1, args: []string{
		filepath.Join(labtest.Binaries(b), "kubectl-rollout_audit"), "oci-layout://" + example + "/release:v1",
		"--from", filepath.Join(example, "capture.json.gz"), "--audit-log", log,
	}}.run(b)
	if !strings.Contains(string(m.stdout), "by mallory") || m.peakMB > limitMB {
		b.Fatalf("the peak was %.0f MB, of %d allowed:\n%s", m.peakMB, limitMB, m.stdout)
	}
	b.ReportMetric(float64(m.wall), "ns/op")
	b.ReportMetric(m.peakMB, "peak-MB")
	b.ReportMetric(ratio(m.cpu, process{args: []string{"sha256sum", log}}.run(b).cpu), "cpu/sha256sum")
}

// writeAuditLog writes mostly reads. One event in ten writes a Deployment, one in a hundred the one
// that differs, and now and then that one has a body near the API server's limit.
func writeAuditLog(b *testing.B, path string, size int) {
	b.Helper()
	const event = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":"%036d","stage":"ResponseComplete",` +
		`"requestURI":"/apis/apps/v1/namespaces/shop/deployments/%[2]s","verb":"%[3]s",` +
		`"user":{"username":"mallory","groups":["system:authenticated"]},"sourceIPs":["10.0.0.9"],"userAgent":"kubectl/v1.34.3",` +
		`"objectRef":{"resource":"deployments","namespace":"shop","name":"%[2]s","apiGroup":"apps","apiVersion":"v1"},` +
		`"responseStatus":{"metadata":{},"code":200},"requestObject":{"spec":{"note":"%[4]s"}},` +
		`"requestReceivedTimestamp":"2026-01-02T03:04:05.%06[5]dZ","annotations":{"authorization.k8s.io/decision":"allow"}}` + "\n"
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w, large := bufio.NewWriter(file), strings.Repeat("x", 3<<20)
	for i, written := 0, 0; written < size && err == nil; i++ {
		name, verb, body := "other", "get", ""
		switch {
		case i%100_000 == 0:
			name, verb, body = "web", "patch", large
		case i%100 == 0:
			name, verb = "web", "patch"
		case i%10 == 0:
			verb = "patch"
		}
		var n int
		n, err = fmt.Fprintf(w, event, i, name, verb, body, i%1_000_000)
		written += n
	}
	if err := errors.Join(err, w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
}
