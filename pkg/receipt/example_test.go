package receipt_test

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/releaseproof/releaseproof/pkg/receipt"
	"github.com/releaseproof/releaseproof/pkg/report"
)

type signer struct{ ed25519.PrivateKey }

func (s signer) SignMessage(message []byte) ([]byte, error) {
	return ed25519.Sign(s.PrivateKey, message), nil
}

// Append a report to a log, and verify the log against the head that the append returned.
func Example() {
	ctx := context.Background()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "receipts")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "receipts.jsonl")

	writer, err := receipt.Open(ctx, path, signer{private})
	if err != nil {
		log.Fatal(err)
	}
	r := report.New("smoke-test", time.Now())
	r.Record("checkout", "an order went through")
	r.Finish()
	appended, err := writer.Append(ctx, r)
	if err != nil {
		log.Fatal(err)
	}

	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	policy := receipt.Policy{Keys: []crypto.PublicKey{public}, Head: appended.Head}
	if _, err := receipt.Verify(file, policy, func(line *receipt.Receipt) error {
		r, err := line.Report()
		if err == nil {
			fmt.Println(line.Sequence, r.Command, r.Result)
		}
		return err
	}); err != nil {
		log.Fatal(err)
	}
	// Output: 1 smoke-test pass
}

// A Break names the first line that cannot be trusted.
func ExampleVerify() {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		log.Fatal(err)
	}
	var lines [3][]byte
	var last *receipt.Receipt
	for i := range lines {
		if lines[i], last, err = receipt.Sign(report.New("smoke-test", time.Now()), last, signer{private}); err != nil {
			log.Fatal(err)
		}
	}

	withoutSecond := bytes.NewReader(append(lines[0], lines[2]...))
	_, err = receipt.Verify(withoutSecond, receipt.Policy{Keys: []crypto.PublicKey{public}}, nil)
	if broken, ok := errors.AsType[*receipt.Break](err); ok {
		fmt.Println(broken.Kind, "-", broken)
	}
	// Output: removed - line 2: receipt 2 was removed: this is receipt 3
}
