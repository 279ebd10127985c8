package facts

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Difference is one fact that two snapshots disagree on. An empty side lacks the fact.
type Difference struct {
	Fact          string
	Before, After string
}

// Diff returns how two snapshots differ, in order, and the kinds of fact that are not compared:
// those that only one of them covers, or that could not be read.
func Diff(a, b *Snapshot) (differences []Difference, uncompared []string) {
	shared := map[string]bool{}
	for _, kind := range append(slices.Collect(maps.Keys(sources)), kindAPI) {
		inA, inB := a.Facts.gap(part{kind: kind}) == "", b.Facts.gap(part{kind: kind}) == ""
		if shared[kind] = inA && inB; inA != inB || a.Facts.Unread[kind]+b.Facts.Unread[kind] != "" {
			uncompared = append(uncompared, kind)
		}
	}
	before, after := a.Facts.flatten(shared), b.Facts.flatten(shared)
	// Between AICR's and ours, only the measurements that both can give are compared.
	if aicr, ours, into := a.Facts, b.Facts, after; (aicr.Measurements == nil) != (ours.Measurements == nil) {
		from := before
		if aicr.Measurements == nil {
			aicr, ours, from, into = ours, aicr, into, from
		}
		for name := range aicr.Measurements {
			if into[name] = strings.Join(slices.Sorted(maps.Keys(ours.measure(name))), ", "); into[name] == "" {
				delete(from, name)
			}
		}
	}
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// The details of a node or object that only one side has would bury the rest.
		owner, _, isDetail := strings.Cut(name, ": ")
		if before[name] != after[name] && (!isDetail || before[owner] == after[owner]) {
			differences = append(differences, Difference{name, before[name], after[name]})
		}
	}
	slices.Sort(uncompared)
	return differences, uncompared
}

func (f Facts) flatten(shared map[string]bool) map[string]string {
	flat := map[string]string{serverVersion: f.KubernetesVersion}
	maps.Copy(flat, f.Measurements)
	add := func(name string, fact any) {
		flat[name] = "present"
		var fields map[string]json.RawMessage
		encoded, _ := json.Marshal(fact)
		_ = json.Unmarshal(encoded, &fields)
		for field, value := range fields {
			var entries map[string]json.RawMessage
			if json.Unmarshal(value, &entries) != nil {
				flat[name+": "+field] = strings.Trim(string(value), `"`)
			}
			for key, entry := range entries {
				flat[fmt.Sprintf("%s: %s.%s", name, field, key)] = strings.Trim(string(entry), `"`)
			}
		}
	}
	for _, api := range f.APIs {
		if shared[kindAPI] {
			flat["API "+api] = "served"
		}
	}
	for _, n := range f.Nodes {
		if !shared[kindModules] {
			n.Modules = nil
		}
		if shared[kindNode] {
			add("Node "+n.Name, n)
		}
	}
	for _, o := range f.Objects {
		if shared[o.Kind] {
			add(o.Kind+" "+strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"), o)
		}
	}
	return flat
}
