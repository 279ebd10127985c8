package receipt_test

import (
	"context"
	"crypto"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/releaseproof/releaseproof/pkg/receipt"
)

func TestAnAppendContinuesAfterAnyTornLine(t *testing.T) {
	lines, _ := chain(t, "ours", auditor, auditor)
	for whole, before := range []string{"", lines[0]} {
		next := strings.TrimSpace(lines[whole])
		fragments := []string{"\x00\x00\x00", next[:40] + "\x00\x00", next[:len(next)-1]}
		for size := 1; size < len(next); size += 37 {
			fragments = append(fragments, next[:size])
		}
		for _, torn := range fragments {
			path := logWith(t, before+torn)
			done := appendOne(t, path)
			if done.TornBytes != len(torn) || contentOf(t, done.TornPath) != torn+"\n" || len(verified(t, path)) != whole+1 {
				t.Fatalf("after %q: %+v", torn, done)
			}
		}
	}
}

func TestAnAppendKeepsEveryWholeReceipt(t *testing.T) {
	// Longer than the first window that is read from the end.
	lines, _ := chain(t, strings.Repeat("x", 50<<10), auditor)
	line := strings.TrimSpace(lines[0])
	for name, content := range map[string]string{
		"no newline": line, "CRLF": line + "\r\n", "half a CRLF": line + "\r", "blank lines": line + "\n\n \n ", "byte order mark": "\xef\xbb\xbf" + line + "\n",
	} {
		path := logWith(t, content)
		if done := appendOne(t, path); done.TornBytes != 0 || len(verified(t, path)) != 2 {
			t.Errorf("%s: %+v", name, done)
		}
	}
}

func TestOpenLeavesOtherFilesAlone(t *testing.T) {
	lines, _ := chain(t, "ours", auditor)
	for _, content := range []string{"kind: Secret", "kind: Secret\n", `{"a":1}`, lines[0] + "damaged\n"} {
		path := logWith(t, content)
		if _, err := receipt.Open(t.Context(), path, auditor); err == nil || contentOf(t, path) != content {
			t.Errorf("%q: %v", content, err)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent", "log")} {
		if _, err := receipt.Open(t.Context(), path, auditor); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

type mismatched struct{ key }

func (mismatched) Public() crypto.PublicKey { return stranger.Public() }

func TestASignatureThatDoesNotVerifyIsNeverWritten(t *testing.T) {
	path := logWith(t, "")
	w, err := receipt.Open(t.Context(), path, mismatched{auditor})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Append(t.Context(), passing("")); err == nil || contentOf(t, path) != "" {
		t.Errorf("got %v, and the log %q", err, contentOf(t, path))
	}
}

func TestAnAppendWaitsForTheLockUntilItsContextEnds(t *testing.T) {
	path := logWith(t, "")
	w, err := receipt.Open(t.Context(), path, auditor)
	if err != nil {
		t.Fatal(err)
	}
	held := flock.New(path + ".lock")
	if err := held.Lock(); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := w.Append(ctx, passing("")); err == nil || contentOf(t, path) != "" {
		t.Errorf("got %v, and the log %q", err, contentOf(t, path))
	}
}
