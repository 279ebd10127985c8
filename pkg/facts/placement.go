package facts

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/releaseproof/releaseproof/pkg/report"
)

// Placement needs a ready, schedulable node that fits a pod's selector, affinity and tolerations.
// Free capacity is not judged.
type Placement struct {
	Workload report.Object
	Pod      corev1.PodSpec
}

func (*Placement) validate() error { return nil }

func (*Placement) needs() []part { return []part{{kind: kindNode}} }

func (p *Placement) answer(s *Snapshot, options Options) []report.Finding {
	f := report.Finding{Type: "placement", Object: p.Workload, Want: "a node that fits its selectors, affinity and tolerations", Next: "label or untaint a node, or add one"}
	if why := s.Facts.gap(part{kind: kindNode}); why != "" {
		return unknown(f, why)
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: p.Pod})
	var unusable, unmatched, tainted int
	for _, n := range s.Facts.Nodes {
		var taints []corev1.Taint
		for _, t := range n.Taints {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
		}
		_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, p.Pod.Tolerations,
			func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, true)
		matches, _ := affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}})
		switch {
		case !n.usable():
			unusable++
		case !matches || p.Pod.NodeName != "" && p.Pod.NodeName != n.Name:
			unmatched++
		case repelled:
			tainted++
		default:
			f.Got = "at least one"
			return []report.Finding{judged(f, true, "fits on a node", "")}
		}
	}
	f.Got = fmt.Sprintf("of %s, %d not ready or cordoned, %d not selected, %d tainted", report.Count(len(s.Facts.Nodes), "node"), unusable, unmatched, tainted)
	if options.BeforeInstall && slices.ContainsFunc(slices.Collect(maps.Keys(p.Pod.NodeSelector)), isSuppliedLabel) &&
		slices.ContainsFunc(s.Facts.Nodes, func(n Node) bool { return n.usable() && n.HasGPU() }) {
		f.Result, f.Message, f.Next = report.NotRun, "selects GPU labels that the release will supply", "check again after the install"
		return []report.Finding{f}
	}
	return []report.Finding{judged(f, false, "", "fits on no node")}
}
