// Package promotion tells what changes between two releases, and whether that is the change that
// was reviewed.
package promotion

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"reflect"
	"strconv"

	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/release"
	"github.com/releaseproof/releaseproof/pkg/oci"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Change is one difference between two releases: in an object, or in a file that a renderer reads.
// With an empty path, it is the whole object or file.
type Change struct {
	Object manifest.Object
	File   string
	drift.Difference
}

// Diff compares two releases object by object. Formatting and ConfigHub's origin annotation, which
// every new revision changes, are no change.
func Diff(before, after *release.Release) []Change {
	var comparer drift.Comparer
	changes := diffFiles(before.RendererInput, after.RendererInput)
	earlier, later := index(before.Content), index(after.Content)
	for id, o := range later {
		if earlier[id] == nil {
			changes = append(changes, Change{Object: o, Difference: drift.Difference{Type: report.TypeAdded}})
			continue
		}
		for _, d := range differences(&comparer, earlier[id], o) {
			changes = append(changes, Change{Object: o, Difference: d})
		}
	}
	for id, o := range earlier {
		if later[id] == nil {
			changes = append(changes, Change{Object: o, Difference: drift.Difference{Type: report.TypeRemoved}})
		}
	}
	return changes
}

func differences(comparer *drift.Comparer, before, after manifest.Object) []drift.Difference {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	found := comparer.Between(before, after)
	// In Helm values a null deletes a default, so dropping one is a change. The comparer reports
	// only a null that is added.
	for _, d := range comparer.Between(after, before) {
		if d.Want == nil && d.Got == nil {
			d.Type = report.TypeRemoved
			found = append(found, d)
		}
	}
	return found
}

func diffFiles(before, after []oci.File) []Change {
	var changes []Change
	note := func(name, how string) {
		changes = append(changes, Change{File: name, Difference: drift.Difference{Type: how}})
	}
	earlier := map[string][]byte{}
	for _, f := range before {
		earlier[f.Name] = f.Data
	}
	for _, f := range after {
		if data, held := earlier[f.Name]; !held {
			note(f.Name, report.TypeAdded)
		} else if !bytes.Equal(data, f.Data) {
			note(f.Name, report.TypeChanged)
		}
		delete(earlier, f.Name)
	}
	for name := range earlier {
		note(name, report.TypeRemoved)
	}
	return changes
}

// index numbers the documents that share an identity: those with a generated name, and kustomizations.
func index(set *manifest.Set) map[manifest.ID]manifest.Object {
	objects, seen := map[manifest.ID]manifest.Object{}, map[manifest.ID]int{}
	for _, doc := range release.Delivered(set) {
		o, id := doc.Object, doc.ID()
		o = o.With(o.Map("metadata", "annotations").With(nil, drift.OriginAnnotation), "metadata", "annotations")
		if id.Name == "" {
			id.Name = cmp.Or(o.Str("metadata", "generateName"), path.Base(doc.File))
			o = o.With(id.Name, "metadata", "name")
		}
		seen[id]++
		id.Name += "#" + strconv.Itoa(seen[id])
		objects[id] = o
	}
	return objects
}

// Finding words a change, with secret values hidden.
func (c Change) Finding() report.Finding {
	if c.File != "" {
		return report.Finding{Result: report.Fail, Type: c.Type, Path: c.File, Message: "is a file that kustomize or Helm may read, and is " + c.Type}
	}
	f := drift.Describe(c.Object, c.Difference)
	if c.Note != drift.Reordered {
		f.Message = "is " + c.Type
	}
	return f
}

// Summarize counts what changes touch, of the later release's documents and those that it dropped.
func Summarize(changes []Change, after *release.Release) string {
	objects, files, total := map[manifest.ID]bool{}, 0, len(release.Delivered(after.Content))
	for _, c := range changes {
		if c.File != "" {
			files++
		} else if objects[c.Object.ID()] = true; len(c.Path) == 0 && c.Type == report.TypeRemoved {
			total++
		}
	}
	if len(changes) == 0 {
		return "no change in " + report.Count(total, "object")
	}
	summary := fmt.Sprintf("%s, in %d of %s", report.Count(len(changes), "change"), len(objects), report.Count(total, "object"))
	if files > 0 {
		summary += " and " + report.Count(files, "other file")
	}
	return summary
}
