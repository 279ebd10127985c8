//go:build unix

package releasereceipts_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/common"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/handler"

	"github.com/releaseproof/releaseproof/internal/lab/labtest"
	"github.com/releaseproof/releaseproof/pkg/receipt"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const kmsProgram = "sigstore-kms-file"

// The test binary is a KMS program too, under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != kmsProgram {
		os.Exit(m.Run())
	}
	answer, err := serveKMS()
	if err != nil {
		answer.ErrorMessage = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(answer) != nil {
		os.Exit(1)
	}
}

// serveKMS answers for file://BEHAVIOUR, with the key in p256.key.
func serveKMS() (answer common.PluginResp, err error) {
	args, err := handler.GetPluginArgs(os.Args)
	if err != nil {
		return answer, err
	}
	behaviour, hash := args.InitOptions.KeyResourceID, args.InitOptions.HashFunc
	if behaviour == "sha384" {
		hash = crypto.SHA384
	}
	signer, err := signature.LoadSignerFromPEMFile("p256.key", hash, nil)
	switch {
	case err != nil || behaviour == "silent":
	case args.MethodName == common.PublicKeyMethodName:
		answer.PublicKey = &common.PublicKeyResp{}
		answer.PublicKey.PublicKeyPEM, err = os.ReadFile("p256.pub")
	case behaviour == "read-only":
		err = errors.New("permission denied")
	case behaviour != "no-signature":
		answer.SignMessage = &common.SignMessageResp{}
		answer.SignMessage.Signature, err = signer.SignMessage(os.Stdin)
	}
	return answer, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, want int, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%s %v: %v, want exit code %d\n%s", program, args, err, want, out)
	}
	return string(out)
}

func TestKeys(t *testing.T) {
	bin, cosign := labtest.Binaries(t), labtest.Tool(t, "cosign")
	pull, receipts := filepath.Join(bin, "kubectl-release_pull"), filepath.Join(bin, "kubectl-release_receipts")
	const content = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
	dir := t.TempDir()
	if err := os.Symlink(must(os.Executable()), filepath.Join(dir, kmsProgram)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("PATH", dir)
	t.Setenv("COSIGN_PASSWORD", "correct horse")
	writeFile(t, "release.yaml", []byte(content))
	writeFile(t, "root.json", []byte(`{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`))

	p256 := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	for name, key := range map[string]crypto.Signer{
		"p256": p256, "ed25519": ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize]), "rsa": must(rsa.GenerateKey(rand.Reader, 2048)),
	} {
		writeFile(t, name+".key", must(cryptoutils.MarshalPrivateKeyToPEM(key)))
		writeFile(t, name+".pub", must(cryptoutils.MarshalPublicKeyToPEM(key.Public())))
	}
	writeFile(t, "openssl.key", append(pem.EncodeToMemory(&pem.Block{Type: "EC PARAMETERS", Bytes: []byte("curve")}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(p256))})...))
	t.Setenv("AUDIT_KEY", string(must(os.ReadFile("p256.key"))))
	run(t, 0, receipts, "keygen", "own")
	run(t, 0, cosign, "generate-key-pair")
	run(t, 0, cosign, "import-key-pair", "--key", "ed25519.key", "--output-key-prefix", "imported")

	for i, c := range []struct{ private, public string }{
		{"own.key", "own.pub"}, {"cosign.key", "cosign.pub"}, {"imported.key", "ed25519.pub"},
		{"p256.key", "p256.pub"}, {"openssl.key", "p256.pub"}, {"ed25519.key", "ed25519.pub"}, {"rsa.key", "rsa.pub"},
		{"env://AUDIT_KEY", "p256.pub"}, {"file://working", "p256.pub"},
	} {
		t.Run("stock cosign verifies "+c.private, func(t *testing.T) {
			log := fmt.Sprint(i, ".jsonl")
			run(t, 0, pull, "release.yaml", "--receipts", log, "--signing-key", c.private)
			var r report.Report
			if err := json.Unmarshal([]byte(run(t, 0, receipts, "show", log, "1", "--key", c.public, "-o", "json")), &r); err != nil {
				t.Fatal(err)
			}
			run(t, 0, cosign, "verify-blob-attestation", "--bundle", log, "--new-bundle-format", "--key", c.public, "--trusted-root", "root.json",
				"--insecure-ignore-tlog", "--type", receipt.TypeReceipt, "--digestAlg", "sha256", "--digest", strings.TrimPrefix(r.Release.Digest(), "sha256:"))
		})
	}
	t.Run("a KMS key verifies too", func(t *testing.T) {
		run(t, 0, pull, "release.yaml", "--receipts", "kms.jsonl", "--signing-key", "p256.key")
		run(t, 0, receipts, "verify", "kms.jsonl", "--key", "file://read-only")
		run(t, 1, receipts, "verify", "kms.jsonl", "--key", "own.pub")
	})
	t.Run("cosign reads our key", func(t *testing.T) {
		if out := run(t, 0, cosign, "public-key", "--key", "own.key"); !strings.Contains(out, string(must(os.ReadFile("own.pub")))) {
			t.Error(out)
		}
	})

	t.Setenv("COSIGN_PASSWORD", "wrong")
	for key, says := range map[string]string{
		"own.key": "password is wrong", "own.pub": "no private key", "absent.key": "absent.key", "env://UNSET": "UNSET is empty",
		"absent://key": "sigstore-kms-absent", "file://read-only": "permission denied", "file://sha384": "does not verify",
		"file://silent": "answer", "file://no-signature": "answer",
	} {
		t.Run("no work is done with "+key, func(t *testing.T) {
			out := run(t, 2, pull, "release.yaml", "--dir", "pulled", "--receipts", "never.jsonl", "--signing-key", key)
			if left := append(must(filepath.Glob("never*")), must(filepath.Glob("pulled"))...); !strings.Contains(out, says) || strings.Count(out, "\n") != 1 || len(left) > 0 {
				t.Errorf("want one line with %q, and got %s with the files %v", says, out, left)
			}
		})
	}
}
