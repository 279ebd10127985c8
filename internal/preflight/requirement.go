// Package preflight gathers what a variant requires of a cluster, from a record, a recipe, a
// holodeck Environment or a release's own objects, and judges it against a snapshot.
package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/facts"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Requirement is one question about the destination.
type Requirement struct {
	ID string
	// Wording is what a binding's digest covers.
	Wording string
	Checks  []facts.Check
	// NotRun says why this is no fact of the cluster, and what answers it instead.
	NotRun string
	// Unanswerable says why nothing here can check it, short of a binding.
	Unanswerable string
	Exception    *Exception
	// Remedy replaces the checks' own next step.
	Remedy string
	// Limit says what the checks do not show.
	Limit string
}

// WordingDigest is blind to how a sentence is wrapped, and to nothing else.
func (r Requirement) WordingDigest() string {
	return report.DigestOf([]byte(strings.Join(strings.Fields(r.Wording), " ")))
}

// Requirements keeps requirements in order, one for each id.
type Requirements []Requirement

func (list *Requirements) find(id string) *Requirement {
	if i := slices.IndexFunc(*list, func(r Requirement) bool { return r.ID == id }); i >= 0 {
		return &(*list)[i]
	}
	return nil
}

// add returns the requirement of an id, which it creates with the wording where there is none.
func (list *Requirements) add(id, wording string, checks ...facts.Check) *Requirement {
	if list.find(id) == nil {
		*list = append(*list, Requirement{ID: id, Wording: wording})
	}
	r := list.find(id)
	r.Checks = append(r.Checks, checks...)
	return r
}

// Checks returns every typed check, for collecting only the facts that they need.
func (list Requirements) Checks() []facts.Check {
	// With no check at all, everything would be collected.
	all := []facts.Check{{API: "v1/Namespace"}}
	for _, r := range list {
		all = append(all, r.Checks...)
	}
	return all
}

// Judge records a check for each requirement.
func (list Requirements) Judge(into *report.Report, snapshot *facts.Snapshot, options facts.Options, now time.Time) {
	for _, r := range list {
		if r.NotRun != "" && len(r.Checks) == 0 {
			into.RecordAs(r.ID, report.NotRun, r.NotRun)
			continue
		}
		findings := r.evaluate(snapshot, options)
		r.except(findings, now)
		worst := findings[0]
		for _, f := range findings {
			if report.Worst(worst.Result, f.Result) != worst.Result {
				worst = f
			}
		}
		subject := worst.Path
		if worst.Object.Kind != "" {
			subject = strings.TrimSpace(worst.Object.String() + ": " + worst.Path)
		}
		message := strings.TrimSpace(subject + " " + worst.Message)
		if worst.Result == report.Pass && len(findings) > 1 {
			message = fmt.Sprintf("%d facts hold", len(slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Result != report.Pass })))
		}
		into.RecordAs(r.ID, report.NotRun, message, findings...)
		if r.Limit != "" {
			into.Limit(r.Limit)
		}
	}
}

func (r Requirement) evaluate(snapshot *facts.Snapshot, options facts.Options) []report.Finding {
	var findings []report.Finding
	for _, check := range r.Checks {
		findings = append(findings, check.Evaluate(snapshot, options)...)
	}
	for i, f := range findings {
		if r.Remedy != "" && (f.Result == report.Fail || f.Result == report.Warn) {
			findings[i].Next = r.Remedy
		}
	}
	if len(findings) == 0 || r.Unanswerable != "" {
		findings = append(findings, report.Finding{
			Result: report.Blocked, Type: "unbound", Want: r.Wording,
			Message: cmp.Or(r.Unanswerable, "it is prose, and no binding answers this wording"),
			Next:    "write a binding: kubectl variant-facts bindings prints a starter file for --bindings",
		})
	}
	return findings
}

// except turns what fails into a warning. What could not be read stays blocked.
func (r Requirement) except(findings []report.Finding, now time.Time) {
	for i := range findings {
		f := &findings[i]
		switch {
		case r.Exception == nil, f.Result != report.Fail && f.Type != "unbound":
		case r.Exception.Expires.Passed(now):
			f.Message += fmt.Sprintf("; its exception expired on %s", r.Exception.Expires)
		default:
			if f.Type == "unbound" {
				f.Message = "it is not checked"
			}
			f.Result, f.Next = report.Warn, "meet the requirement before the exception expires"
			f.Message += fmt.Sprintf("; excepted until %s: %s", r.Exception.Expires, r.Exception.Reason)
		}
	}
}

// Context is what shapes requirements besides the file that states them.
type Context struct {
	// Namespace places what names none.
	Namespace string
	// Release is nil where none is given.
	Release *manifest.Set
}
