package facts

import (
	"encoding/json"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/releaseproof/releaseproof/internal/expr"
	"github.com/releaseproof/releaseproof/pkg/report"
)

type celCheck string

// celKinds maps each variable to the kind of fact behind it.
func celKinds() map[string]string {
	kinds := map[string]string{"apis": kindAPI, "kubernetesVersion": "", "measurements": ""}
	for kind, s := range sources {
		if s.variable != "" {
			kinds[s.variable] = kind
		}
	}
	return kinds
}

func (c celCheck) compile() (*expr.Predicate, error) {
	var variables []string
	for name := range celKinds() {
		variables = append(variables, name)
	}
	slices.Sort(variables)
	return expr.Compile(string(c), variables...)
}

func (c celCheck) validate() error {
	_, err := c.compile()
	return err
}

func (c celCheck) needs() []part {
	predicate, _ := c.compile()
	var parts []part
	for _, name := range predicate.Uses {
		if kind := celKinds()[name]; kind == kindNode {
			parts = append(parts, part{kind: kindNode}, part{kind: kindModules})
		} else if kind != "" && kind != kindAPI {
			parts = append(parts, part{kind: kind})
		}
	}
	return parts
}

func (c celCheck) answer(s *Snapshot, _ Options) []report.Finding {
	f := report.Finding{Type: "cel", Path: "the expression", Want: string(c), Next: "look at the facts with kubectl variant-facts snapshot -o yaml"}
	predicate, _ := c.compile()
	variables := map[string]any{}
	for _, name := range predicate.Uses {
		kind := celKinds()[name]
		// Over a list that was not read, all() would be true.
		if why := s.Facts.gap(part{kind: kind}); kind != "" && why != "" {
			return unknown(f, why)
		}
		value, fixed := map[string]any{
			"apis": s.Facts.APIs, "kubernetesVersion": s.Facts.KubernetesVersion, "measurements": s.Facts.Measurements,
			"nodes": append([]Node{}, s.Facts.Nodes...),
		}[name]
		if !fixed {
			value = slices.DeleteFunc(append([]Object{}, s.Facts.Objects...), func(o Object) bool { return o.Kind != kind })
		}
		encoded, _ := json.Marshal(value)
		var generic any
		_ = kjson.Unmarshal(encoded, &generic)
		variables[name] = generic
	}
	holds, err := predicate.Holds(variables)
	if err != nil {
		f.Result, f.Message, f.Next = report.Blocked, "cannot be evaluated: "+err.Error(), "correct the expression; has() and .? guard absent fields"
		return []report.Finding{f}
	}
	f.Got = holds
	return []report.Finding{judged(f, holds, "is true", "is false")}
}
