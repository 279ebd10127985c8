package report_test

import (
	"testing"

	"github.com/releaseproof/releaseproof/pkg/report"
)

func TestAnUnknownResultNeverPasses(t *testing.T) {
	for _, unknown := range []report.Result{"", "PASS", "skipped"} {
		for name, r := range map[string]*report.Report{
			"check":   {Checks: []report.Check{{ID: "drift", Result: unknown}}},
			"finding": {Findings: []report.Finding{{Check: "drift", Result: unknown}}},
		} {
			if got := r.Verdict(); got != report.Blocked {
				t.Errorf("a %s with the result %q gives %s, want blocked", name, unknown, got)
			}
		}
	}
}
