package rolloutaudit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/releaseproof/releaseproof/internal/audit"
	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/delivery"
	"github.com/releaseproof/releaseproof/internal/redact"
	"github.com/releaseproof/releaseproof/internal/triage"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const checkRelease = "release"

// listClaims answers an audit with no release. It is blocked, so that a script whose variable is
// empty does not pass.
func (o *auditOptions) listClaims(ctx context.Context) error {
	namespace, err := o.evidence.open()
	var view *cluster.View
	if err == nil {
		view, err = o.evidence.view(ctx)
	}
	if err != nil {
		return fmt.Errorf("RELEASE is missing, and the cluster cannot be asked which it claims: %w", err)
	}
	var claims []delivery.Claim
	var gaps []error
	if err := view.Settle(ctx, func(view *cluster.View) { claims, gaps = audit.Claims(view, namespace, o.source.SpaceReference) }); err != nil {
		return err
	}
	r := o.NewReport()
	audit.DescribeView(r, view)
	var findings []report.Finding
	for _, c := range claims {
		words := []string{"kubectl", "rollout-audit", cmp.Or(c.Reference, "RENDERED-MANIFESTS")}
		if c.Namespace != "" {
			words = append(words, "--namespace="+c.Namespace)
		}
		if o.evidence.from != "" {
			words = append(words, "--from="+o.evidence.from)
		} else if view.Context != "" {
			words = append(words, "--kube-context="+view.Context)
		}
		claim := report.Claim{By: c.By, Source: redact.Text(c.Source), Command: o.Localize(triage.Command(words...))}
		r.Claims = append(r.Claims, claim)
		findings = append(findings, report.Finding{Result: report.NotRun, Type: "claim", Object: c.By, Message: "claims " + claim.Source, Command: claim.Command})
	}
	for _, gap := range gaps {
		r.Limit("More may be claimed: " + gap.Error() + ".")
	}
	r.Summary = "no release was named; the cluster claims " + report.Count(len(claims), "release")
	r.Next = "check that a claimed release is the approved one, then run its command"
	if len(claims) == 0 {
		r.Next = "name the RELEASE, or rank candidates with kubectl rollout-audit which"
	} else {
		r.Limit("These are the cluster's own claims, and an intruder can write them. Pass --key or --approvals to the audit.")
	}
	r.RecordAs(checkRelease, report.Blocked, "nothing was audited", findings...)
	return o.Finish(ctx, r)
}
