package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/releaseproof/releaseproof/internal/audit"
	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/config"
	"github.com/releaseproof/releaseproof/internal/delivery"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// The types of the rollout check's findings.
const (
	typeEarly  = "moved-early"
	typeBehind = "behind"
)

// visit is the audit of one cluster at one checkpoint.
type visit struct {
	*Fleet
	member
	management *cluster.View
	inputs     report.Inputs

	// view is the cluster's own. It is read once, for both of the wave's releases.
	mu   sync.Mutex
	view *cluster.View
}

func (v *visit) run(ctx context.Context, completed int, releaseChecks *report.Report) (report.FleetCluster, audit.Part) {
	c := report.FleetCluster{
		Name: v.name, Environment: v.Plan.Spec.Waves[v.wave].Environment, Wave: v.wave + 1, At: report.AtUnknown, Expected: report.AtBaseline,
	}
	if v.wave < completed {
		c.Expected = report.AtTarget
	}
	if r := v.registration; r != nil {
		c.Registration, c.Ready, c.Version = new(drift.Ref(r.Object)), new(r.Ready()), r.Version()
	}
	ctx, cancel := context.WithTimeout(ctx, v.ClusterTimeout)
	defer cancel()
	part, err := v.place(ctx, &c)
	if err != nil {
		f := report.Finding{Result: report.Blocked, Type: report.TypeUnread, Cluster: v.name, Message: err.Error(), Next: "restore the way to the cluster, then run again"}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			f.Message, f.Next = "its audit did not end within "+v.ClusterTimeout.String(), "raise --cluster-timeout, if the cluster is only slow"
		}
		part = &report.Report{}
		part.Record(CheckRollout, "could not be read", f)
	}
	if v.view != nil {
		c.UID, c.Version = v.view.UID, cmp.Or(v.view.Version, c.Version)
		v.view.Close()
	}
	whole := &report.Report{Inputs: v.inputs}
	whole.Include(releaseChecks)
	whole.Include(part)
	if settings := v.Waves[v.wave].Settings; settings != nil && err == nil {
		whole.Cluster = &report.Cluster{UID: c.UID}
		findings := settings.Enforce(whole)
		for i := range findings {
			findings[i].Cluster = v.name
		}
		for _, into := range []*report.Report{part, whole} {
			into.Record(config.CheckConfig, "the settings of each environment", findings...)
		}
	}
	c.Result = whole.Verdict()
	return c, audit.Part{Cluster: v.name, Report: part}
}

// place audits the cluster against the release that it should run, and finds which one it does.
func (v *visit) place(ctx context.Context, c *report.FleetCluster) (*report.Report, error) {
	w := v.Waves[v.wave]
	expected, other, otherPosition := w.Baseline, w.Target, report.AtTarget
	if c.Expected == report.AtTarget {
		expected, other, otherPosition = w.Target, w.Baseline, report.AtBaseline
	}
	if !expected.Authentic() || other != nil && !other.Authentic() {
		return &report.Report{Limits: []string{"The clusters of a wave whose release is not verified were not read."}}, nil
	}
	skipped := w.Options.Skip
	part, err := v.audit(ctx, expected, other, skipped)
	if err != nil {
		return nil, err
	}
	if v.management == nil && slices.Contains(skipped, report.CheckDrift) || v.management != nil && slices.Contains(skipped, report.CheckDelivery) {
		part.Limit("The skipped checks are those that tell which release a cluster runs, so no cluster is placed.")
		return part, nil
	}
	switch v.content(part, false) {
	case report.Pass:
		c.At = c.Expected
		return part, nil
	case report.Blocked:
		return part, nil
	}
	if c.At = report.AtNeither; other != nil {
		against, err := v.audit(ctx, other, expected, append([]string{report.CheckInventory, report.CheckPods, report.CheckHealth}, skipped...))
		if err != nil {
			return nil, err
		}
		// While a change is on its way, the management cluster is ahead. What runs decides.
		here, there := v.content(part, true), v.content(against, true)
		switch whole := v.content(against, false); {
		case whole == report.Pass, here == report.Fail && there == report.Pass:
			c.At = otherPosition
		case here == report.Pass && there == report.Fail:
			c.At = c.Expected
		case whole == report.Blocked, here == report.Blocked:
			c.At = report.AtUnknown
		}
	}
	if f, misplaced := misplacement(*c); misplaced {
		part.Record(CheckRollout, f.Message, f)
	}
	return part, nil
}

func misplacement(c report.FleetCluster) (report.Finding, bool) {
	f := report.Finding{
		Result: report.Fail, Type: typeBehind, Severity: report.Critical, Cluster: c.Name, Want: string(c.Expected), Got: string(c.At),
	}
	switch {
	case c.At == c.Expected || c.At == report.AtUnknown:
		return f, false
	case c.Expected == report.AtBaseline:
		f.Type, f.Message, f.Next = typeEarly, "has left its baseline before its wave", "stop the rollout, and find what changed this cluster"
	case c.At == report.AtBaseline:
		f.Message, f.Next = "is still at its baseline", "deliver the wave, or give it time with --wait"
	default:
		f.Message, f.Next = "runs neither its baseline nor its target", "restore the target where it differs, or give a rollout time with --wait"
	}
	return f, true
}

// content says whether the content is the release's: Pass, Fail, or Blocked where that is not known.
// Health and a controller's progress have no say in it.
func (v *visit) content(part *report.Report, ownClusterOnly bool) report.Result {
	result := report.Pass
	for _, f := range part.Findings {
		decides := f.Check == report.CheckDrift || f.Check == report.CheckDelivery && slices.Contains([]string{
			report.TypeChanged, report.TypeAdded, report.TypeRemoved, report.TypeMissing, report.TypeUnread, delivery.TypeRevision,
		}, f.Type)
		if decides && !f.Result.Holds() && (!ownClusterOnly || f.Cluster == v.name) {
			result = report.Worst(result, f.Result)
		}
	}
	if v.view == nil {
		return report.Worst(result, report.Blocked)
	}
	return result
}

func (v *visit) audit(ctx context.Context, side, rival *Side, skip []string) (*report.Report, error) {
	options := v.Waves[v.wave].Options
	options.Skip, options.Release, options.Rendered, options.Reach = skip, side.Info, side.Rendered, v.Access.Reach
	if rival != nil {
		options.Rival = rival.Content
	}
	var err error
	view, home := v.management, v.name
	if options.Namespace, _, err = v.Access.Resolve(cmp.Or(v.Plan.Spec.Management, v.context)); err != nil {
		return nil, err
	}
	if view != nil {
		options.Only, options.Reach, home = v.is(), v.open, view.Context
	} else if view, err = v.open(ctx, nil, delivery.Remote{}); err != nil {
		return nil, err
	}
	part, err := audit.Run(ctx, view, side.Content, options)
	if err != nil {
		return nil, err
	}
	name := func(cluster *string) {
		if *cluster == "" {
			*cluster = home
		} else if v.management != nil {
			*cluster = v.name
		}
	}
	for i := range part.Findings {
		name(&part.Findings[i].Cluster)
	}
	for i := range part.Workloads {
		name(&part.Workloads[i].Cluster)
	}
	return part, nil
}

// is returns the test of whether a controller means this cluster.
func (v *visit) is() func(delivery.Remote) bool {
	server := ""
	if v.context != "" {
		_, server, _ = v.Access.Resolve(v.context)
	}
	return func(r delivery.Remote) bool {
		return r.Name == v.name || r.Server != "" && r.Server == strings.TrimSuffix(server, "/")
	}
}

// open prefers the user's own context to a kubeconfig that the management cluster holds.
func (v *visit) open(ctx context.Context, from *cluster.View, remote delivery.Remote) (_ *cluster.View, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.view != nil:
	case v.context != "":
		v.view, err = v.Access.Open(ctx, v.context)
	case remote.Secret.Name == "" && v.registration != nil:
		v.view, err = v.Access.Reach(ctx, from, v.registration.Remote)
	default:
		v.view, err = v.Access.Reach(ctx, from, remote)
	}
	return v.view, err
}
