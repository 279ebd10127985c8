package report_test

import (
	"encoding/json"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/releaseproof/releaseproof/pkg/report"
)

// Every run draws the same cases, unless -rapid.seed chooses others.
func init() { _ = flag.Set("rapid.seed", "1") }

var findings = rapid.SliceOf(rapid.Custom(func(t *rapid.T) report.Finding {
	return report.Finding{
		Check:  rapid.SampledFrom([]string{"drift", "health"}).Draw(t, "check"),
		Result: rapid.SampledFrom([]report.Result{report.NotRun, report.Pass, report.Warn, report.Blocked, report.Fail}).Draw(t, "result"),
		Object: report.Object{Name: rapid.StringMatching(`[ab]`).Draw(t, "name")},
	}
}))

// finished takes the findings in through parts, as commands do.
func finished(strict bool, all []report.Finding) *report.Report {
	r := report.New("test", time.Time{})
	r.Inputs.Strict = strict
	for _, f := range all {
		part := &report.Report{}
		part.Record(f.Check, "", f)
		r.Include(part)
	}
	r.Finish()
	return r
}

func TestTheWorstFindingDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, strict := findings.Draw(t, "findings"), rapid.Bool().Draw(t, "strict")
		has := func(result report.Result) bool {
			return slices.ContainsFunc(all, func(f report.Finding) bool { return f.Result == result })
		}
		want := report.Pass
		if has(report.Fail) || strict && has(report.Warn) {
			want = report.Fail
		} else if has(report.Blocked) {
			want = report.Blocked
		}
		r := finished(strict, all)
		if r.Result != want || want != report.Pass && r.Findings[0].Result != want {
			t.Fatalf("got %s with findings %v, want %s and such a finding first", r.Result, r.Findings, want)
		}
	})
}

func TestFindingsHaveOneOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := findings.Draw(t, "findings")
		a, b := finished(false, all), finished(false, rapid.Permutation(all).Draw(t, "shuffled"))
		if !reflect.DeepEqual(a.Findings, b.Findings) {
			t.Fatalf("got %v and %v", a.Findings, b.Findings)
		}
	})
}

func TestJSONKeepsEmptyListsAndFalseValues(t *testing.T) {
	r := report.New("test", time.Date(2026, 1, 2, 4, 4, 5, 6, time.FixedZone("", 3600)))
	r.Record("drift", "", report.Finding{Result: report.Fail, Want: false, Got: 0})
	encoded, err := json.Marshal(r)
	for _, want := range []string{`"recordedAt":"2026-01-02T03:04:05Z"`, `"want":false`, `"got":0`, `"limits":[]`, `"skipped":[]`} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("no %s in %s (error %v)", want, encoded, err)
		}
	}
}
