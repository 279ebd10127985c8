package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/delivery"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// maxNesting bounds how deep controllers may deliver further controller objects.
const maxNesting = 8

// site is the audit of one cluster.
type site struct {
	*target
	view *cluster.View
	// own holds the objects of the release itself.
	own    *drift.Approved
	report *report.Report

	followed  int
	findings  []report.Finding
	limits    []string
	delivered []delivery.Delivered
	used      []string
	onward    map[delivery.Remote][]delivery.Target
}

// follow adopts what controllers deliver here, level by level, and notes what they deliver elsewhere.
func (s *site) follow(ctx context.Context, fresh []manifest.Object, arrivals []delivery.Target) error {
	for depth := 0; ; depth++ {
		fresh = slices.DeleteFunc(slices.Clone(fresh), func(o manifest.Object) bool { return !delivery.Owns(o) })
		if len(fresh)+len(arrivals) == 0 {
			return nil
		}
		if depth == maxNesting {
			s.unfollowed(drift.Ref(fresh[0]), fmt.Sprintf("is nested past the limit of %d controllers", maxNesting))
			return nil
		}
		var check delivery.Check
		var delivered []delivery.Delivered
		if err := s.view.Settle(ctx, func(view *cluster.View) {
			check = delivery.Check{
				View: view, Release: s.options.Release, Approved: s.trusted, Rendered: s.options.Rendered,
				Only: s.options.Only, SkipHealth: !s.options.runs(report.CheckHealth),
			}
			check.Follow(fresh)
			delivered = nil
			for _, t := range arrivals {
				delivered = append(delivered, t.Resolve(view))
			}
			for _, t := range check.Targets {
				if t.Remote == nil {
					delivered = append(delivered, t.Resolve(view))
				}
			}
		}); err != nil {
			return err
		}
		s.followed += len(fresh)
		s.findings, s.limits, s.used = append(s.findings, check.Findings...), append(s.limits, check.Limits...), append(s.used, check.Used...)
		for _, t := range check.Targets {
			switch {
			case t.Remote == nil || !s.options.runs(report.CheckDelivery):
			case s.options.remote:
				s.unfollowed(t.From, "delivers to a third cluster, "+t.Remote.Name+", which is not followed")
			default:
				s.onward[*t.Remote] = append(s.onward[*t.Remote], t)
			}
		}
		fresh, arrivals = s.receive(delivered), nil
	}
}

func (s *site) unfollowed(o report.Object, why string) {
	s.findings = append(s.findings, report.Finding{
		Result: report.Blocked, Type: report.TypeUnread, Object: o, Message: why, Next: "audit what it delivers as a release of its own",
	})
}

// receive adds delivered objects to the target, and returns those that are new.
func (s *site) receive(delivered []delivery.Delivered) []manifest.Object {
	var trusted, listed []manifest.Object
	for _, d := range delivered {
		// Where two documents have one identity, the first counts.
		placed, _ := Place(s.view, d.Content, d.Namespace)
		trusted, listed = append(trusted, placed...), append(listed, d.Live...)
		for _, id := range d.Expected {
			s.expected[id] = true
		}
		if d.OwnsNamespace() && s.options.runs(report.CheckDelivery) {
			s.owned = append(s.owned, d.Namespace)
		}
	}
	s.delivered = append(s.delivered, delivered...)
	if s.options.runs(report.CheckDelivery) {
		return s.adopt(s.view, trusted, listed)
	}
	for _, o := range slices.Concat(trusted, listed) {
		s.expected[o.ID()] = true
	}
	return nil
}

func (s *site) recordDelivery() {
	r := s.report
	switch {
	case !s.options.runs(report.CheckDelivery):
		r.RecordAs(report.CheckDelivery, report.NotRun, "skipped")
		return
	case s.followed+len(s.delivered) == 0:
		r.RecordAs(report.CheckDelivery, report.NotRun, "the release holds no Sveltos, Argo CD or Flux objects")
		return
	}
	drifted := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool {
		return f.Check != report.CheckDrift || f.Result != report.Fail || s.own.Get(delivery.IDOf(f.Object)) != nil
	})
	findings := s.findings
	for _, d := range s.delivered {
		findings, s.limits = slices.Concat(findings, d.Findings, d.NotCompared(s.isTrusted), d.Ignored(drifted)), append(s.limits, d.Limits...)
	}
	findings = distinct(findings)
	for _, limit := range s.limits {
		r.Limit(limit)
	}
	result, message := report.WorstOf(findings), "what the controllers deliver is in place"
	switch i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Result == result }); {
	case result != report.Fail && len(drifted) > 0 && len(s.delivered) > 0:
		result, message = report.Fail, "what is delivered has drifted, whatever its controller reports"
	case result != report.Pass:
		message = findings[i].Object.String() + ": " + findings[i].Message
		if path := findings[i].Path; path != "" {
			message = findings[i].Object.String() + ": " + path + " " + findings[i].Message
		}
	}
	r.RecordAs(report.CheckDelivery, result, message, findings...)
}

// distinct drops a finding that says the same as an earlier one, as when two objects share a source.
func distinct(findings []report.Finding) []report.Finding {
	type key struct {
		cluster, check, path, message string
		object                        report.Object
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(findings, func(f report.Finding) bool {
		k := key{f.Cluster, f.Check, f.Path, f.Message + fmt.Sprint(f.Want, f.Got), f.Object}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
