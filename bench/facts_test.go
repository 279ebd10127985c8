//go:build unix

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const (
	factsNodes   = 5000
	factsOddNode = 4321
	factsRecord  = `apiVersion: catalog.confighub.com/v1alpha1
kind: BaseVariantRecord
metadata: {name: training}
spec:
  source: {type: aicr}
  inputs: {fixedAtBuildTime: [acceleratedNodeSelector=nvidia.com/gpu.present=true]}
  lifecycle: {targetFacts: {declared: {platform: EKS, accelerator: H100, operatingSystem: Ubuntu}}}
`
)

// factsNode has the 80 labels, 20 images and conditions of a busy GPU node.
func factsNode(i int) string {
	const resources = `{"cpu":"192","memory":"2097152Mi","pods":"110","nvidia.com/gpu":"8","vpc.amazonaws.com/efa":"32"}`
	osImage := "Ubuntu 24.04.3 LTS"
	if i == factsOddNode {
		osImage = "Amazon Linux 2023"
	}
	image := `{"names":["registry.example/app-%[1]d@sha256:` + strings.Repeat("a", 64) + `","registry.example/app-%[1]d:1.0"],"sizeBytes":123456789},`
	condition := `{"type":"Pressure%d","status":"False","reason":"KubeletHasNoPressure","message":"kubelet has no pressure",` +
		`"lastHeartbeatTime":"2026-01-02T03:04:05Z","lastTransitionTime":"2026-01-02T03:04:05Z"},`
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"gpu-%[1]d","labels":{%[2]s
		"kubernetes.io/hostname":"gpu-%[1]d","eks.amazonaws.com/nodegroup":"gpu","node.kubernetes.io/instance-type":"p5.48xlarge",
		"nvidia.com/gpu.present":"true","nvidia.com/gpu.product":"NVIDIA-H100-80GB-HBM3"}},
		"spec":{"providerID":"aws:///us-east-1a/i-%[1]d"},
		"status":{"allocatable":%[3]s,"capacity":%[3]s,"images":[%[4]s],"conditions":[%[5]s{"type":"Ready","status":"True"}],
		"nodeInfo":{"osImage":%[6]q,"kernelVersion":"6.8.0","kubeletVersion":"v1.34.1","containerRuntimeVersion":"containerd://1.7.28"}}}`,
		i, numbered(75, `"feature.node.kubernetes.io/cpu-cpuid.FLAG%d":"true",`), resources,
		strings.TrimSuffix(numbered(20, image), ","), numbered(3, condition), osImage)
}

// BenchmarkFacts reads 5,000 nodes beside one bare LIST of them. The check must find the one odd node.
func BenchmarkFacts(b *testing.B) {
	plugin := filepath.Join(labtest.Binaries(b), "kubectl-variant_facts")
	cluster := labtest.Cluster(b, lab.ClusterOptions{})
	config := cluster.Admin()
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		b.Fatal(err)
	}
	nodes := nodesEndpoint{client, cluster.URL + "/api/v1/nodes"}
	record := filepath.Join(b.TempDir(), "record.yaml")
	var group errgroup.Group
	group.SetLimit(4)
	group.Go(func() error { return os.WriteFile(record, []byte(factsRecord), 0o600) })
	for i := range factsNodes {
		group.Go(func() error { return nodes.send(http.MethodPost, factsNode(i)) })
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}

	// Output goes to a file: held here, it would count towards the next process's peak.
	measure := func(b *testing.B, exit int, args ...string) (output string) {
		output = filepath.Join(b.TempDir(), "output")
		list := nodes.bareList(b)
		m := process{
			args: append([]string{"sh", "-c", `exec "$@" > "$OUTPUT"`, "sh", plugin}, args...),
			env:  []string{"KUBECONFIG=" + cluster.ReaderKubeconfig, "OUTPUT=" + output}, exit: exit,
		}.median(b, 3)
		reportProcess(b, m)
		b.ReportMetric(list.Seconds(), "bare-list-s")
		b.ReportMetric(ratio(m.wall, list), "x-bare-list")
		return output
	}
	b.Run("check", func(b *testing.B) {
		output, err := os.ReadFile(measure(b, 1, "check", record, "-o", "json"))
		if err != nil {
			b.Fatal(err)
		}
		requireOddNodeAlone(b, output)
	})
	for _, format := range []string{"json", "yaml"} {
		b.Run("snapshot-"+format, func(b *testing.B) {
			snapshot := measure(b, 0, "snapshot", "-o", format)
			offline := process{args: []string{plugin, "check", record, "--from", snapshot, "-o", "json"}, exit: 1}.run(b)
			b.ReportMetric(offline.wall.Seconds(), "check-from-s")
			b.ReportMetric(offline.peakMB, "check-from-peak-MB")
			requireOddNodeAlone(b, offline.stdout)
		})
	}
}

func requireOddNodeAlone(b *testing.B, output []byte) {
	var result report.Report
	if err := json.Unmarshal(output, &result); err != nil {
		b.Fatal(err)
	}
	failing := slices.DeleteFunc(result.Findings, func(f report.Finding) bool { return f.Result != report.Fail })
	if len(failing) != 1 || failing[0].Object.Name != fmt.Sprint("gpu-", factsOddNode) {
		b.Fatalf("the check must report the odd node alone, and reported %+v", failing)
	}
}

type nodesEndpoint struct {
	client *http.Client
	url    string
}

func (e nodesEndpoint) send(method, body string) error {
	request, err := http.NewRequest(method, e.url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s nodes: %s", method, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// bareList times one LIST over a new connection, with nothing decoded.
func (e nodesEndpoint) bareList(b *testing.B) time.Duration {
	times := make([]time.Duration, 3)
	for i := range times {
		utilnet.CloseIdleConnectionsFor(e.client.Transport)
		start := time.Now()
		if err := e.send(http.MethodGet, ""); err != nil {
			b.Fatal(err)
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2]
}
