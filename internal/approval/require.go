package approval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/releaseproof/releaseproof/pkg/receipt"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// CheckAudit is the id of the promotion gate's check.
const CheckAudit = "audit"

// clockSkew is how far ahead a signer's clock may be.
const clockSkew = 5 * time.Minute

// Requirement is the promotion gate. Give it each verified receipt in order, and then conclude.
type Requirement struct {
	Digest      string
	Environment string
	MaxAge      time.Duration
	Now         time.Time

	// proof is the last receipt that qualifies, and nearMiss why the last other audit does not.
	proof    int
	proofAt  time.Time
	nearMiss string
	// failures holds, by cluster, the failure that no qualifying audit there has answered.
	failures map[string]failure
}

type failure struct {
	sequence int
	at       time.Time
}

// outcome is what one receipt says about the release on one cluster of the environment.
type outcome struct {
	cluster string
	result  report.Result
}

func (q *Requirement) outcomes(r *report.Report) (all []outcome, isAudit bool) {
	if r.Rollout == nil {
		if r.Release == nil || r.Release.Digest() != q.Digest || r.Inputs.Environment != q.Environment {
			return nil, false
		}
		o := outcome{result: r.Result}
		if r.Approval != nil && r.Approval.Action == report.Revoke {
			o.result = report.Fail
		}
		if isAudit = r.Command == "rollout-audit"; isAudit && r.Cluster != nil {
			o.cluster = cmp.Or(r.Cluster.UID, r.Cluster.Context)
		}
		// A diff fails whenever releases differ, which says nothing against either.
		if r.Baseline != nil || r.Command == "release-receipts require" {
			return nil, false
		}
		return []outcome{o}, isAudit
	}
	for _, c := range r.Clusters {
		if c.Environment == q.Environment && c.Expected == report.AtTarget && c.Wave >= 1 && c.Wave <= len(r.Rollout.Waves) &&
			r.Rollout.Waves[c.Wave-1].Target.Digest() == q.Digest {
			all = append(all, outcome{cmp.Or(c.UID, c.Name), c.Result})
		}
	}
	return all, true
}

// Visit takes the next receipt.
func (q *Requirement) Visit(line *receipt.Receipt) error {
	r, err := line.Report()
	if err != nil {
		return err
	}
	outcomes, isAudit := q.outcomes(r)
	if q.failures == nil {
		q.failures = map[string]failure{}
	}
	for _, o := range outcomes {
		if o.result == report.Fail {
			q.failures[o.cluster] = failure{line.Sequence, r.RecordedAt}
		}
	}
	if len(outcomes) == 0 || !isAudit {
		return nil
	}
	if why := q.disqualified(r); why != "" {
		q.nearMiss = fmt.Sprintf("the last audit, receipt %d, %s", line.Sequence, why)
		return nil
	}
	q.proof, q.proofAt = line.Sequence, r.Inputs.ObservedAt
	delete(q.failures, "")
	for _, o := range outcomes {
		delete(q.failures, o.cluster)
	}
	return nil
}

func (q *Requirement) disqualified(r *report.Report) string {
	switch age := q.Now.Sub(r.Inputs.ObservedAt); {
	case r.Result != report.Pass:
		return "did not pass"
	case r.Inputs.Source != report.SourceLive:
		return "judged a " + string(r.Inputs.Source) + ", and no live cluster"
	case r.Inputs.Narrowed():
		return "skipped a check, or left out namespaces or kinds"
	case r.Rollout != nil && r.Rollout.Shard != nil && r.Rollout.Shard.Count > 1:
		return "covered one shard of the fleet"
	case age > q.MaxAge:
		return "is " + age.Round(time.Second).String() + " old, and at most " + q.MaxAge.String() + " is accepted"
	case age < -clockSkew:
		return "is dated in the future"
	}
	return ""
}

// Conclude records the gate's check.
func (q *Requirement) Conclude(into *report.Report) {
	var findings []report.Finding
	refuse := func(findingType, message string) {
		findings = append(findings, report.Finding{
			Result: report.Fail, Type: findingType, Message: message,
			Next: "run kubectl rollout-audit in full, with --environment " + q.Environment + " and --receipts",
		})
	}
	if q.proof == 0 {
		refuse("no-audit", cmp.Or(q.nearMiss, "the log holds no audit of this release in "+q.Environment))
	}
	for _, cluster := range slices.Sorted(maps.Keys(q.failures)) {
		switch f := q.failures[cluster]; {
		case q.proof == 0:
		case f.sequence > q.proof:
			refuse("later-failure", fmt.Sprintf("receipt %d is a later failure or revocation", f.sequence))
		case q.Now.Sub(f.at) <= q.MaxAge:
			refuse("open-failure", fmt.Sprintf("receipt %d failed on cluster %s, and no passing audit of that cluster followed", f.sequence, cluster))
		}
	}
	message := fmt.Sprintf("receipt %d is a full, passing, live audit in %s, from %s", q.proof, q.Environment, q.proofAt.Format(time.RFC3339))
	if len(findings) > 0 {
		message = findings[0].Message
	}
	into.Record(CheckAudit, message, findings...)
}
