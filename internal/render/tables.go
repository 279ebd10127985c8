package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/releaseproof/releaseproof/pkg/report"
)

func explainedTable(r *report.Report) Table {
	t := Table{Title: "Explained", Header: []string{"RULE", "FINDINGS", "WHY"}}
	counts := map[[2]string]int{}
	for _, f := range r.Findings {
		if f.Result == report.Pass && f.Rule != "" {
			counts[[2]string{f.Rule, f.Message}]++
		}
	}
	for key, n := range counts {
		t.Rows = append(t.Rows, []string{key[0], fmt.Sprint(n), key[1]})
	}
	slices.SortFunc(t.Rows, slices.Compare)
	return t
}

func digestTable(r *report.Report) Table {
	t := Table{Title: "Digests", Header: []string{"ROLE", "RESULT", "DIGEST"}, Extra: r.Command != "release-pull"}
	for _, d := range r.Digests {
		t.Rows = append(t.Rows, []string{d.Role, Label(d.Result), d.Digest})
	}
	return t
}

func workloadTable(r *report.Report) Table {
	t := Table{Title: "Workloads", Header: []string{"WORKLOAD", "HEALTH", "AVAILABLE", "OBSERVED GENERATION"}, Extra: true}
	for _, w := range r.Workloads {
		t.Rows = append(t.Rows, []string{
			Join(": ", w.Cluster, w.Object.String()), Label(w.Result),
			fmt.Sprintf("%d of %d", w.Available, w.Desired), fmt.Sprintf("%d of %d", w.ObservedGeneration, w.Generation),
		})
	}
	return t
}

func timelineTable(r *report.Report) Table {
	t := Table{Title: "Timeline of changes", Header: []string{"TIME", "OBJECT", "CHANGE", "WHO"}, Extra: true}
	for _, f := range r.Findings {
		if f.Result == report.Pass {
			continue
		}
		if !f.Time.IsZero() {
			t.Rows = append(t.Rows, []string{Time(f.Time), subjectOf(f), Join(" ", f.Type, f.Path), f.Manager})
		}
		for _, w := range f.Writes {
			t.Rows = append(t.Rows, []string{Time(w.Time), subjectOf(f), describeWrite(w), w.User})
		}
	}
	slices.SortFunc(t.Rows, slices.Compare)
	t.Rows = slices.CompactFunc(t.Rows, slices.Equal)
	return t
}

func waveTable(r *report.Report) Table {
	t := Table{Title: "Waves", Header: []string{"WAVE", "ENVIRONMENT", "CLUSTER", "EXPECTED", "AT", "RESULT", "VERSION"}}
	for _, c := range r.Clusters {
		t.Rows = append(t.Rows, []string{fmt.Sprint(c.Wave), c.Environment, c.Name, string(c.Expected), string(c.At), Label(c.Result), c.Version})
	}
	return t
}

func candidateTable(r *report.Report) Table {
	t := Table{Title: "Candidates, closest first", Header: []string{"DIFFERENCES", "UNCHECKED", "TAG", "RELEASE"}}
	for _, c := range r.Candidates {
		t.Rows = append(t.Rows, []string{fmt.Sprint(c.Differences), fmt.Sprint(c.Unchecked), cmp.Or(c.Tag, "-"), c.Reference})
	}
	return t
}

func changeTable(r *report.Report) Table {
	t := Table{Title: "Timeline, in UTC", Header: []string{"TIME", "SEVERITY", "CHANGE"}}
	for _, c := range r.Changes {
		what := Join(" ", c.Object.Kind+" "+c.Object.Name+":", c.Path, c.Message)
		if c.Before != nil || c.After != nil {
			side := func(value any) string { return cmp.Or(cut(Value(value), maxTextValue), "(absent)") }
			what += ", from " + side(c.Before) + " to " + side(c.After)
		}
		t.Rows = append(t.Rows, []string{c.Time.UTC().Format(time.DateTime), cmp.Or(string(c.Severity), "-"), what + prefixed(", by ", c.Manager)})
	}
	return t
}
