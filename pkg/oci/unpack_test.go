package oci

import (
	"path/filepath"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab"
)

func FuzzUnpack(f *testing.F) {
	archive := lab.TarGz(map[string]string{"a.yaml": "a: 1", "b/c.yaml": "c: 1"})
	stream, _, _ := decompress(archive)
	plain := make([]byte, 4*tarBlock)
	_, _ = stream.Read(plain)
	f.Add("a.tar.gz", archive)
	f.Add("a.tar", plain)
	f.Add("../a.yaml", []byte("a: 1"))
	f.Fuzz(func(t *testing.T, name string, layer []byte) {
		const budget = 1 << 20
		u := newUnpacker()
		u.bytesLeft = budget
		if u.addLayer(name, layer) != nil {
			return
		}
		seen, total := map[string]bool{}, 0
		for _, file := range u.files {
			if total += len(file.Data); !filepath.IsLocal(file.Name) || seen[file.Name] || total > budget {
				t.Fatalf("accepted %q, at %d bytes in all", file.Name, total)
			}
			seen[file.Name] = true
		}
	})
}
