package receipt_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/releaseproof/releaseproof/pkg/receipt"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// key is a Signer over an Ed25519 key.
type key struct{ ed25519.PrivateKey }

func (k key) SignMessage(message []byte) ([]byte, error) {
	return ed25519.Sign(k.PrivateKey, message), nil
}

func newKey(seed byte) key {
	return key{ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))}
}

var (
	auditor, stranger = newKey(1), newKey(2)
	trusted           = receipt.Policy{Keys: []crypto.PublicKey{auditor.Public()}}
)

func passing(summary string) *report.Report {
	r := report.New("release-pull", time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
	r.Summary = summary
	r.Finish()
	return r
}

// chain returns a line for each signer, and each line's digest.
func chain(t testing.TB, summary string, signers ...key) (lines, heads []string) {
	t.Helper()
	var last *receipt.Receipt
	for _, signer := range signers {
		line, signed, err := receipt.Sign(passing(summary), last, signer)
		if err != nil {
			t.Fatal(err)
		}
		last, lines, heads = signed, append(lines, string(line)), append(heads, signed.Digest)
	}
	return lines, heads
}

func logWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "receipts.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
	return string(data)
}

func appendOne(t *testing.T, path string) receipt.Appended {
	t.Helper()
	w, err := receipt.Open(t.Context(), path, auditor)
	if err != nil {
		t.Fatal(err)
	}
	done, err := w.Append(t.Context(), passing("next"))
	if err != nil {
		t.Fatal(err)
	}
	return done
}

// verified returns the digests of a log that must verify.
func verified(t *testing.T, path string) (heads []string) {
	t.Helper()
	if _, err := receipt.Verify(strings.NewReader(contentOf(t, path)), trusted, func(r *receipt.Receipt) error {
		heads = append(heads, r.Digest)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return heads
}
