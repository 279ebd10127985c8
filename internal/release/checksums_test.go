package release

import (
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/pkg/oci"
	"github.com/releaseproof/releaseproof/pkg/report"
)

func FuzzChecksums(f *testing.F) {
	file := oci.File{Name: "a.yaml", Data: []byte("a: 1")}
	f.Add(Inventory([]oci.File{file}), file.Data)
	f.Add([]byte("# none\r\n"), file.Data)
	f.Fuzz(func(t *testing.T, list, content []byte) {
		var r report.Report
		checkChecksums(&r, []oci.File{{Name: file.Name, Data: content}, {Name: checksumsName, Data: list}})
		text := strings.ToLower(strings.ReplaceAll(string(list), "\x00", ""))
		if r.Verdict() == report.Pass && !strings.Contains(text, strings.TrimPrefix(report.DigestOf(content), "sha256:")) {
			t.Errorf("%q vouches for %q without its digest", list, content)
		}
	})
}
