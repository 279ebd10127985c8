package facts

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

type issued struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
	pem         string
}

// issue makes a CA where no DNS names are given, and signs it itself where there is no parent.
func issue(t *testing.T, subject string, parent *issued, life time.Duration, dnsNames ...string) *issued {
	t.Helper()
	public, key, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: subject}, NotAfter: time.Now().Add(life), DNSNames: dnsNames, IsCA: dnsNames == nil, BasicConstraintsValid: true,
	}
	if parent == nil {
		parent = &issued{certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.certificate, public, parent.key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, _ := x509.ParseCertificate(der)
	return &issued{certificate, key, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
}

func TestCollect(t *testing.T) {
	cluster := labtest.Cluster(t, lab.ClusterOptions{})
	kubectl := func(args ...string) {
		t.Helper()
		if _, err := cluster.Kubectl(t.Context(), "", args...); err != nil {
			t.Fatal(err)
		}
	}
	apply := func(format string, args ...any) {
		t.Helper()
		if err := cluster.Apply(t.Context(), "shop", fmt.Sprintf(format, args...)); err != nil {
			t.Fatal(err)
		}
	}
	collect := func(user string, only ...Check) *Snapshot {
		t.Helper()
		path, _ := cluster.KubeconfigFor(user)
		config, err := clientcmd.BuildConfigFromFlags("", path)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Collect(t.Context(), "lab", config, only...)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	judge := func(t *testing.T, user string, cases [][2]string) {
		whole := collect(user)
		for _, c := range cases {
			check := parseCheck(t, c[0])
			expect(t, outcome(t, check, collect(user, check), Options{})+" for "+c[0], c[1])
			if user == "reader" {
				expect(t, outcome(t, check, whole, Options{})+" for "+c[0], c[1])
			}
		}
	}
	kubectl("create", "-f", "testdata/cluster.yaml")
	kubectl("wait", "--for=condition=Established", "crd", "--all")
	kubectl("delete", "namespace", "leaving", "--wait=false")
	apply(`{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeature, metadata: {name: gpu-1, labels: {nfd.node.kubernetes.io/node-name: gpu-1}},
  spec: {features: {flags: {kernel.loadedmodule: {elements: {nvidia: {}, efa: {}, ext4: {}}}}}}}`)

	t.Run("a narrow read and a whole one agree", func(t *testing.T) { judge(t, "reader", verdicts) })

	t.Run("the digest follows the facts alone", func(t *testing.T) {
		before := collect("reader")
		kubectl("annotate", "node", "gpu-1", "note=x")
		kubectl("patch", "node", "gpu-1", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2030-01-01T00:00:00Z"}]}}`)
		kubectl("-n", "shop", "patch", "secret", "database", "-p", `{"stringData":{"password":"rotated-password"}}`)
		after := collect("reader")
		if after.Digest != before.Digest {
			t.Errorf("the digest moved: %s", fmt.Sprint(Diff(before, after)))
		}
		encoded, _ := json.Marshal(after)
		for _, value := range []string{"rotated-password", base64.StdEncoding.EncodeToString([]byte("rotated-password")), "a-setting"} {
			if strings.Contains(string(encoded), value) {
				t.Errorf("the snapshot holds the value %s", value)
			}
		}
		if kubectl("label", "node", "gpu-1", "pool=a"); collect("reader").Digest == before.Digest {
			t.Error("a new label left the digest as it was")
		}
	})

	t.Run("a started peermem container shows the module", func(t *testing.T) {
		apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
		apply(`{apiVersion: v1, kind: Pod, metadata: {name: driver, labels: {app.kubernetes.io/component: nvidia-driver}},
  spec: {nodeName: gpu-1, containers: [{name: nvidia-peermem-ctr, image: driver}]}}`)
		judge(t, "reader", [][2]string{{"nodes: {gpu: true, peermem: required}", "fail"}})
		kubectl("-n", "shop", "patch", "pod", "driver", "--subresource=status", "-p", `{"status":{"containerStatuses":[{"name":"nvidia-peermem-ctr","started":true}]}}`)
		judge(t, "reader", [][2]string{{"nodes: {gpu: true, peermem: required}", "pass"}})
	})

	t.Run("certificates", func(t *testing.T) {
		root, namesake := issue(t, "root", nil, time.Hour), issue(t, "root", nil, time.Hour)
		middle := issue(t, "middle", root, time.Hour)
		for name, data := range map[string][2]string{
			"ca":      {root.pem, ""},
			"bundle":  {"", root.pem},
			"direct":  {issue(t, "a", root, time.Hour, "a.shop", "*.a.shop").pem, ""},
			"chained": {issue(t, "a", middle, time.Hour, "a.shop").pem + middle.pem, ""},
			"forged":  {issue(t, "a", namesake, time.Hour, "a.shop").pem + root.pem, root.pem},
			"expired": {issue(t, "a", root, -time.Hour, "a.shop").pem, ""},
			"garbled": {"no certificate", root.pem},
		} {
			apply("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {tls.crt: %q, ca.crt: %q}}", name, data[0], data[1])
		}
		secret := func(fields string) string { return "object: {kind: Secret, namespace: shop, name: " + fields + "}" }
		judge(t, "reader", [][2]string{
			{secret("direct, signedBy: ca, dnsNames: [a.shop, x.a.shop]"), "pass"},
			{secret("direct, signedBy: bundle"), "pass"},
			{secret("direct, dnsNames: [a.shop, b.shop]"), "fail: does not cover b.shop"},
			{secret("direct, signedBy: absent"), "fail"},
			{secret("chained, signedBy: ca"), "pass"},
			{secret("forged, signedBy: ca"), "fail: no CA in ca signed"},
			{secret("expired, signedBy: ca"), "fail: expired"},
			{secret("garbled, signedBy: ca"), "fail: holds no certificate"},
		})
	})

	t.Run("what the login may not read is blocked", func(t *testing.T) {
		kubectl("-n", "shop", "create", "role", "one", "--verb=get", "--resource=secrets", "--resource-name=database", "--resource-name=direct")
		kubectl("-n", "shop", "create", "rolebinding", "one", "--role=one", "--user=viewer")
		// The authorizer learns of a binding a moment later.
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			if _, err := cluster.Kubectl(t.Context(), "", "-n", "shop", "get", "secret", "database", "--as=viewer"); err == nil {
				break
			}
		}
		judge(t, "viewer", [][2]string{
			{"nodes: {}", "blocked: nodes"},
			{"constraint: {name: OS.release.ID, value: ubuntu}", "blocked: a login that may read"},
			{"controller: argocd", "blocked"},
			{"cel: secrets.all(s, false)", "blocked"},
			{"object: {kind: Secret, namespace: shop, name: absent}", "blocked"},
			{"object: {kind: Secret, namespace: shop, name: direct, signedBy: ca}", "blocked"},
			{"object: {kind: Secret, namespace: shop, name: database, keys: [password]}", "pass"},
		})
	})
}
