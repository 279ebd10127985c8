// Package promotion tells what changes between two releases, and whether that is the change that
// was reviewed.
package promotion

import (
	"fmt"
	"strconv"

	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Change is one difference between two releases. With an empty path, it is a whole object.
type Change struct {
	Object manifest.Object
	drift.Difference
}

// Diff compares two releases object by object. Formatting and ConfigHub's origin annotation, which
// every new revision changes, are no change.
func Diff(before, after *manifest.Set) []Change {
	var comparer drift.Comparer
	var changes []Change
	earlier, later := index(before), index(after)
	for id, o := range later {
		if earlier[id] == nil {
			changes = append(changes, Change{o, drift.Difference{Type: report.TypeAdded}})
			continue
		}
		for _, d := range comparer.Between(earlier[id], o) {
			changes = append(changes, Change{o, d})
		}
	}
	for id, o := range earlier {
		if later[id] == nil {
			changes = append(changes, Change{o, drift.Difference{Type: report.TypeRemoved}})
		}
	}
	return changes
}

func index(set *manifest.Set) map[manifest.ID]manifest.Object {
	objects, generated := map[manifest.ID]manifest.Object{}, map[manifest.ID]int{}
	for _, doc := range set.Objects {
		o, id := doc.With(nil, "metadata", "annotations", drift.OriginAnnotation), doc.ID()
		if id.Name == "" {
			id.Name = o.Str("metadata", "generateName")
			o = o.With(id.Name, "metadata", "name")
			generated[id]++
			id.Name += "#" + strconv.Itoa(generated[id])
		}
		objects[id] = o
	}
	return objects
}

// Finding words a change, with secret values hidden.
func (c Change) Finding() report.Finding {
	f := drift.Describe(c.Object, c.Difference)
	if c.Note != drift.Reordered {
		f.Message = "is " + c.Type
	}
	return f
}

// Summarize counts the objects that changes touch.
func Summarize(changes []Change, total int) string {
	objects := map[manifest.ID]bool{}
	for _, c := range changes {
		if objects[c.Object.ID()] = true; len(c.Path) == 0 && c.Type == report.TypeRemoved {
			total++
		}
	}
	if len(changes) == 0 {
		return "no change in " + report.Count(total, "object")
	}
	return fmt.Sprintf("%s, in %d of %s", report.Count(len(changes), "change"), len(objects), report.Count(total, "object"))
}
